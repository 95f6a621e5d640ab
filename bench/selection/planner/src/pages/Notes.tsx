import { AddForm } from "../components/AddForm";
import { useStored } from "../storage";

const LONGEST = 80;

export function Notes() {
  const [notes, setNotes] = useStored<string[]>("notes", ["Call the plumber"]);
  return (
    <main>
      <AddForm label="New note" onAdd={(note) => setNotes([...notes, note])} />
      {notes.map((note) => (
        <p key={note} className="note">
          {note.slice(0, LONGEST)}
        </p>
      ))}
    </main>
  );
}
