from helpdesk.db import connect

with connect() as db:
    db.executescript("""
        create table users (name text, password text, language text);
        create table tickets (id integer primary key, title text, status text, owner text);
        create table comments (ticket integer, author text, text text);
        insert into users values ('ada', 'open sesame', 'en');
        insert into tickets values
            (1, 'Printer is jammed', 'open', 'ada'),
            (2, 'Laptop will not charge', 'open', 'bob'),
            (3, 'New badge', 'closed', 'ada');
        insert into comments values (1, 'bob', 'Try the lower tray');
    """)
