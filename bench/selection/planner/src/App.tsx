import { Link, Route, Routes } from "react-router";
import { Budget } from "./pages/Budget";
import { Contacts } from "./pages/Contacts";
import { Notes } from "./pages/Notes";
import { Settings } from "./pages/Settings";
import { Tasks } from "./pages/Tasks";

export function App() {
  return (
    <>
      <nav>
        <Link to="/tasks">Tasks</Link>
        <Link to="/notes">Notes</Link>
        <Link to="/budget">Budget</Link>
        <Link to="/contacts">Contacts</Link>
        <Link to="/settings">Settings</Link>
      </nav>
      <Routes>
        <Route path="/" element={<h1>Plan your week</h1>} />
        <Route path="/tasks" element={<Tasks />} />
        <Route path="/notes" element={<Notes />} />
        <Route path="/budget" element={<Budget />} />
        <Route path="/contacts" element={<Contacts />} />
        <Route path="/settings" element={<Settings />} />
      </Routes>
    </>
  );
}
