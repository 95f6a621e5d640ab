from flask import Flask
from helpdesk import accounts, pages, tickets
from helpdesk.language import translate

app = Flask("helpdesk")
app.secret_key = "only for the benchmark"
app.jinja_env.globals["_"] = translate
app.register_blueprint(accounts.views)
app.register_blueprint(pages.views)
app.register_blueprint(tickets.views)
