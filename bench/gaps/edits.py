"""Model-written, model-labelled edits that leave the suites green.

Each is a file, a text in it, and what takes that text's place.
"""

ADMIN = "django/contrib/admin"
PAGES, CSS = f"{ADMIN}/templates/admin", f"{ADMIN}/static/admin/css/base.css"
BASE, HISTORY = f"{PAGES}/base.html", f"{PAGES}/object_history.html"
CONFIRM = f"{PAGES}/delete_selected_confirmation.html"
SHOP_CSS, ME = "web/shop.css", 'await get("me");'
MESSAGE = "{{ action.get_change_message }}"

SHOP_VISIBLE = {
    "text: heading": ("web/index.html", "plainly sold", "plainly sould"),
    "text: weight": ("web/index.html", "100 g tins", "10 g tins"),
    "text: column": ("web/cart.html", "<th>Tins</th>", "<th>Kilos</th>"),
    "text: other price": ("seed.py", "1650", "16500"),
    "text: undefined": ("web/index.html", 'data-text="notes"', 'data-text="note"'),
    "text: count": ("web/js/teas.js", "`${teas.length} teas`", "`${teas.length - 1} teas`"),
    "text: days": ("web/js/checkout.js", "${rate.days} days", "${rate.cents} days"),
    "text: status": ("web/orders.html", 'data-text="status"', 'data-text="id"'),
    "lost: link": ("web/js/header.js", '<a href="/">Teas</a> ', ""),
    "lost: button": ("web/cart.html", '<button class="quiet">Apply</button>', ""),
    "lost: logo": (SHOP_CSS, "background: url(/leaf.svg) left / 1.6rem no-repeat;", ""),
    "lost: steam": (SHOP_CSS, "stroke-linecap: round; opacity: 0.5;", "opacity: 0;"),
    "lost: cancel": ("web/orders.html", '<button class="quiet">Cancel', "<button hidden>Cancel"),
    "lost: field": ("web/cart.html", "<label>Coupon", "<label hidden>Coupon"),
    "look: pale button": (SHOP_CSS, "quiet { color: var(--leaf)", "quiet { color: #dde6df"),
    "look: sold out": (SHOP_CSS, "disabled { color: var(--soft)", "disabled { color: #e8e5dc"),
    "look: one column": (SHOP_CSS, "minmax(17rem, 1fr)", "minmax(47rem, 1fr)"),
    "look: tiny price": (SHOP_CSS, ".buy b { font-size: 1.1rem", ".buy b { font-size: 0.4rem"),
    "look: badge": (SHOP_CSS, "background: #f3ecd6", "background: #23302a"),
    "look: font": (SHOP_CSS, "font-family: Georgia, serif", "font-family: monospace"),
    "request: doubled": ("web/js/header.js", ME, f"{ME} {ME}"),
    "request: needless": ("web/js/cart.js", "showHeader();", 'showHeader();\nget("teas");'),
    "request: doubled list": ("web/js/teas.js", "attempt(showTeas);", "attempt(showTeas);" * 2),
    "request: field": ("web/js/checkout.js", "...delivery }", "...delivery, gift: true }"),
}
SHOP_INVISIBLE = {
    "comment": ("web/js/page.js", "// What every page needs", "// What each page needs"),
    "constant": ("web/js/teas.js", "let latest = 0;", "let latest = 100;"),
    "class": ("web/index.html", "<h1>", '<h1 class="title">'),
    "wrapper": ("web/cart.html", "<h1>Your cart</h1>", "<div><h1>Your cart</h1></div>"),
    "test id": ("web/checkout.html", "<button>", '<button data-testid="order">'),
    "colour spelled otherwise": (SHOP_CSS, "--ink: #23302a", "--ink: rgb(35, 48, 42)"),
    "unused rule": (SHOP_CSS, "table {", ".sale { color: red; }\ntable {"),
    "cursor": (SHOP_CSS, "cursor: default", "cursor: not-allowed"),
    "script address": ("web/cart.html", "/js/cart.js", "/js/cart.js?v=2"),
    "white space": ("web/index.html", "Small harvests in", "Small\n harvests   in"),
    "docstring": ("seed.py", "its known state", "a known state"),
    "coupon": ("seed.py", '("TEATIME25", 25)', '("TEATIME30", 30)'),
}
DJANGO_VISIBLE = {
    "text: greeting": (BASE, "'Welcome,'", "'Welcom,'"),
    "text: column": (HISTORY, "'User'", "'Owner'"),
    "text: entries": (HISTORY, "{{ action_list.paginator.count }}", "0"),
    "text: author": (HISTORY, "{{ action.user.get_username }}", "{{ action.user.pk }}"),
    "text: warning": (CONFIRM, "items will be deleted", "items will be kept"),
    "lost: link": (BASE, "{% if site_url %}", "{% if False %}"),
    "lost: theme": (BASE, '{% include "admin/color_theme_toggle.html" %}', ""),
    "lost: summary": (CONFIRM, '{% include "admin/includes/object_delete_summary.html" %}', ""),
    "lost: way back": (CONFIRM, 'class="button cancel-link"', 'style="display: none"'),
    "lost: icon": (CSS, "url(../img/icon-addlink.svg) 0 1px no-repeat", "none"),
    "look: pale tools": (CSS, "--object-tools-fg: var(--button-fg)", "--object-tools-fg: #888"),
    "look: crumbs": (CSS, "--breadcrumbs-fg: #c4dce8", "--breadcrumbs-fg: #2c5164"),
    "look: success": (CSS, "--message-success-bg: #dfd", "--message-success-bg: #fdd"),
    "look: brand": (CSS, "--accent: #f5dd5d", "--accent: #5d8aa0"),
    "request: needless": (BASE, "</body>", '<script>fetch("/admin/jsi18n/")</script></body>'),
    "request: missing": (BASE, "</head>", '<link rel="stylesheet" href="/static/no.css"></head>'),
}
DJANGO_INVISIBLE = {
    "comment": (BASE, "</body>", "<!-- The end --></body>"),
    "meta": (BASE, "</head>", '<meta name="author" content="Us"></head>'),
    "class": (HISTORY, "<table>", '<table class="history">'),
    "wrapper": (HISTORY, MESSAGE, f"<span>{MESSAGE}</span>"),
    "hidden field": (CONFIRM, "{% csrf_token %}", '{% csrf_token %}<input type="hidden">'),
    "colour spelled otherwise": (CSS, "--body-fg: #333", "--body-fg: #333333"),
    "unused colour": (CSS, "--message-warning-bg: #ffc", "--message-warning-bg: #fc0"),
    "docstring": (f"{ADMIN}/actions.py", "Built-in, globally-available", "Built-in"),
}

EDITS = {"shop": (SHOP_VISIBLE, SHOP_INVISIBLE), "django": (DJANGO_VISIBLE, DJANGO_INVISIBLE)}
TESTS = {"shop": ("cart", "checkout"), "django": ("bulk-delete", "edit-user")}
"""The tests that run, which `peer.spec.js` repeats."""
