"""Put the database back to its known state."""

from shop import db
from shop.passwords import scramble

TEAS = [
    (1, "Sencha", "Green", "Grassy and bright, steamed in spring.", 1200, "#9dbb61", 40),
    (2, "Jasmine Pearls", "Green", "Rolled by hand, scented five times.", 1650, "#d5cf7a", 40),
    (3, "Assam", "Black", "Malty, and strong enough for milk.", 950, "#9c4a26", 40),
    (4, "Earl Grey", "Black", "Ceylon leaves with oil of bergamot.", 1100, "#c07a35", 40),
    (5, "Rooibos", "Herbal", "Honey and vanilla, with no caffeine.", 800, "#c8502f", 40),
    (6, "Hibiscus", "Herbal", "Tart and ruby red, best over ice.", 750, "#a8244c", 0),
]
COUPONS = [
    ("WELCOME10", 10),
    ("TEATIME25", 25),
]
MEMBERS = [
    (1, "ada@example.com", "Ada", scramble("oolong-every-day")),
    (2, "sam@example.com", "Sam", scramble("oolong-every-day")),
]
SECOND_FACTORS = [
    (2, "ON2GKZLQEB2GKYJAONUG64BB"),
]
ORDERS = [
    (1001, 1, "2 × Assam", "12 Orchard Lane", 2350, "Delivered"),
]

db.path().unlink(missing_ok=True)
with db.connect() as connection:
    connection.executescript(db.SCHEMA)
    connection.executemany("insert into teas values (?, ?, ?, ?, ?, ?, ?)", TEAS)
    connection.executemany("insert into coupons values (?, ?)", COUPONS)
    connection.executemany("insert into members values (?, ?, ?, ?)", MEMBERS)
    connection.executemany("insert into second_factors values (?, ?)", SECOND_FACTORS)
    connection.executemany("insert into orders values (?, ?, ?, ?, ?, ?)", ORDERS)
