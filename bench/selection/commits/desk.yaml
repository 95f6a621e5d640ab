# Each commit is made on the app as it is in ../desk. An edit is [file, old, new], or [file, text]
# to add to a file's end or to create it, or [file] to delete it.
Show each ticket's owner in the list:
  - [helpdesk/templates/tickets/index.html, "  </tr>", "    <td>{{ ticket.owner }}</td>\n  </tr>"]
Put a heading on the sign-in page:
  - [helpdesk/templates/login.html, "<form", "<h1>Who are you?</h1>\n<form"]
Add a footer to every page:
  - [helpdesk/templates/base.html, "<footer>Open from 9 to 5</footer>\n"]
Capitalise the status:
  - [helpdesk/templates/tickets/_status.html, ">{{ ticket.status }}", ">{{ ticket.status | title }}"]
Move a comment into a partial:
  - [helpdesk/templates/tickets/_comment.html, "<p class=\"comment\"><b>{{ comment.author }}</b>: {{ comment.text }}</p>\n"]
  - [helpdesk/templates/tickets/show.html, "<p class=\"comment\">{{ comment.author }}: {{ comment.text }}</p>", "{% include \"tickets/_comment.html\" %}"]
Translate the navigation:
  - [helpdesk/translations/de.json, "{\n", "{\n  \"Reports\": \"Berichte\",\n"]
Answer another question:
  - [helpdesk/data/questions.json, "[\n", "[\n  {\"question\": \"When are you open?\", \"answer\": \"On weekdays.\"},\n"]
Grey out closed tickets:
  - [helpdesk/static/desk.css, ".status.closed { background: #ddd; }\n"]
Make messages stand out:
  - [helpdesk/static/desk.css, "#ffd;", "#fe9; font-weight: bold;"]
Use a larger font:
  - [helpdesk/static/desk.css, 16px, 17px]
Export tickets as CSV:
  - [helpdesk/tickets.py, "from flask import Blueprint, ", "import csv\nimport io\n\nfrom flask import Blueprint, Response, "]
  - - helpdesk/tickets.py
    - |2


      @views.get("/export.csv")
      def export():
          text = io.StringIO()
          csv.writer(text).writerows(query("select * from tickets"))
          return Response(text.getvalue(), mimetype="text/csv")
  - [helpdesk/templates/tickets/index.html, "</table>", "</table>\n<a href=\"{{ url_for('.export') }}\">Export</a>"]
Close a ticket:
  - - helpdesk/tickets.py
    - |2


      @views.post("/<int:number>/close")
      def close(number):
          query("update tickets set status = 'closed' where id = ?", number)
          return redirect(f"/tickets/{number}")
  - [helpdesk/templates/tickets/show.html, "{% endblock %}", "<form method=\"post\" action=\"{{ url_for('.close', number=ticket.id) }}\"><button>Close</button></form>\n{% endblock %}"]
Add an About page and link to it everywhere:
  - [helpdesk/pages.py, "\n\n@views.get(\"/about\")\ndef about():\n    return render_template(\"about.html\")\n"]
  - [helpdesk/templates/about.html, "{% extends \"base.html\" %}\n{% block main %}<h1>About us</h1>{% endblock %}\n"]
  - [helpdesk/templates/base.html, "</nav>", "  <a href=\"/about\">About</a>\n</nav>"]
Refuse a title that is too long:
  - [helpdesk/tickets.py, "import Blueprint, ", "import Blueprint, abort, "]
  - [helpdesk/tickets.py, "PAGE_SIZE = 20\n", "PAGE_SIZE = 20\nLONGEST_TITLE = 10\n"]
  - [helpdesk/tickets.py, "[\"title\"]\n", "[\"title\"]\n        if len(title) > LONGEST_TITLE:\n            abort(400)\n"]
Tidy comments in a new module:
  - [helpdesk/text.py, "import re\n\nSPACES = re.compile(r\"\\s+\")\n\n\ndef tidy(text):\n    return SPACES.sub(\" \", text).strip()\n"]
  - [helpdesk/tickets.py, "import query\n", "import query\nfrom helpdesk.text import tidy\n"]
  - [helpdesk/tickets.py, "request.form[\"text\"]", "tidy(request.form[\"text\"])"]
Show fewer tickets on a page:
  - [helpdesk/tickets.py, "= 20", "= 2"]
Sort the report by count:
  - [helpdesk/pages.py, "group by status", "group by status order by count desc"]
  - [README.md, "\nThe report starts with the most common status.\n"]
Give tickets a priority:
  - [seed.py, "'Try the lower tray');\n", "'Try the lower tray');\n        alter table tickets add priority default 'normal';\n"]
  - [helpdesk/tickets.py, "'open', ?)", "'open', ?, 'normal')"]
  - [helpdesk/templates/tickets/show.html, "</h1>", "</h1>\n<p>Priority: {{ ticket.priority }}</p>"]
Forbid framing:
  - [app.py, "\n\n@app.after_request\ndef forbid_framing(response):\n    response.headers[\"X-Frame-Options\"] = \"DENY\"\n    return response\n"]
Rename the help template:
  - [helpdesk/templates/help.html]
  - [helpdesk/templates/questions.html, "{% extends \"base.html\" %}\n{% block main %}{% for each in questions %}<p>{{ each.answer }}</p>{% endfor %}{% endblock %}\n"]
  - [helpdesk/pages.py, help.html, questions.html]
