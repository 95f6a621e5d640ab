# Each commit is made on the app as it is in ../planner. desk.yaml explains the edits.
Put a heading on the notes:
  - [src/pages/Notes.tsx, "<main>\n", "<main>\n      <h1>Your notes</h1>\n"]
Add a Today link to the navigation:
  - [src/App.tsx, "<nav>\n", "<nav>\n        <Link to=\"/\">Today</Link>\n"]
Mark a finished task:
  - [src/components/TaskRow.tsx, "</label>\n", "</label>\n      {task.done && <small>Finished</small>}\n"]
Let a task be removed:
  - [src/components/TaskRow.tsx, "  onToggle,\n", "  onToggle,\n  onRemove,\n"]
  - [src/components/TaskRow.tsx, "() => void;\n", "() => void;\n  onRemove: () => void;\n"]
  - [src/components/TaskRow.tsx, "</label>\n", "</label>\n      <button onClick={onRemove}>Remove</button>\n"]
  - [src/pages/Tasks.tsx, "toggle(task)} />", "toggle(task)} onRemove={() => setTasks(tasks.filter((each) => each !== task))} />"]
Ignore an empty entry:
  - [src/components/AddForm.tsx, "    onAdd(text);", "    if (text.trim()) onAdd(text.trim());"]
Strike out finished tasks:
  - [src/planner.css, "#888;", "#888; text-decoration: line-through;"]
Stripe the contacts:
  - [src/planner.css, ".contacts tr:nth-child(odd) { background: #eee; }\n"]
Stack the form on narrow screens:
  - [src/planner.css, "@media (max-width: 2000px) {\n  .add-form { flex-direction: column; }\n}\n"]
Give the page a softer background:
  - [src/planner.css, "margin: 2rem;", "margin: 2rem; background: #fafafa;"]
Add a page of statistics:
  - [src/pages/Stats.tsx, "import { count } from \"../format\";\nimport { useStored } from \"../storage\";\n\nexport function Stats() {\n  const [notes] = useStored<string[]>(\"notes\", []);\n  return <p>{count(notes.length, \"note\")}</p>;\n}\n"]
  - [src/App.tsx, "import { Tasks }", "import { Stats } from \"./pages/Stats\";\nimport { Tasks }"]
  - [src/App.tsx, "      </Routes>", "        <Route path=\"/stats\" element={<Stats />} />\n      </Routes>"]
  - [src/pages/Settings.tsx, "import { useStored }", "import { Link } from \"react-router\";\nimport { useStored }"]
  - [src/pages/Settings.tsx, "    </main>", "      <Link to=\"/stats\">Statistics</Link>\n    </main>"]
Show a page for unknown addresses:
  - [src/App.tsx, "      </Routes>", "        <Route path=\"*\" element={<h1>Not found</h1>} />\n      </Routes>"]
Show each contact's initial:
  - [src/components/Avatar.tsx, "import \"./avatar.css\";\n\nexport function Avatar({ name }: { name: string }) {\n  return <span className=\"avatar\">{name[0]}</span>;\n}\n"]
  - [src/components/avatar.css, ".avatar { border-radius: 50%; background: #cde; }\n"]
  - [src/pages/Contacts.tsx, "import contacts", "import { Avatar } from \"../components/Avatar\";\nimport contacts"]
  - [src/pages/Contacts.tsx, "<td>{contact.name}", "<td><Avatar name={contact.name} /> {contact.name}"]
Show the share of the budget that is spent:
  - [src/format.ts, "\nexport function percent(share: number): string {\n  return `${Math.round(share * 100)}%`;\n}\n"]
  - [src/pages/Budget.tsx, "{ money } from \"../format\";\nimport { useStored } from \"../storage\";\n", "{ money, percent } from \"../format\";\nimport { useStored } from \"../storage\";\n\nconst LIMIT = 200;\n"]
  - [src/pages/Budget.tsx, "    </main>", "      <p>{percent(total / LIMIT)} spent</p>\n    </main>"]
Count in dollars:
  - [src/format.ts, EUR, USD]
Shorten notes:
  - [src/pages/Notes.tsx, "= 80", "= 12"]
Remember the filtered contacts:
  - [src/pages/Contacts.tsx, "{ useState }", "{ useMemo, useState }"]
  - [src/pages/Contacts.tsx, "contacts.filter((contact) => contact.name.includes(words));", "useMemo(() => contacts.filter((contact) => contact.name.includes(words)), [words]);"]
Add a contact:
  - [src/contacts.json, "[\n", "[\n  { \"name\": \"Cy\", \"phone\": \"555 0103\" },\n"]
Keep data for the session only:
  - [src/storage.ts, localStorage.getItem, sessionStorage.getItem]
  - [src/storage.ts, localStorage.setItem, sessionStorage.setItem]
  - [README.md, "\nData lasts until the tab is closed.\n"]
Render in strict mode:
  - [src/main.tsx, "import { createRoot }", "import { StrictMode } from \"react\";\nimport { createRoot }"]
  - [src/main.tsx, "<App />", "<StrictMode><App /></StrictMode>"]
Add a script for the development server:
  - [package.json, "  \"type\": \"module\",\n", "  \"type\": \"module\",\n  \"scripts\": { \"dev\": \"vite\" },\n"]
