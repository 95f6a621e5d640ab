import { useState } from "react";
import contacts from "../contacts.json";

export function Contacts() {
  const [words, setWords] = useState("");
  const found = contacts.filter((contact) => contact.name.includes(words));
  return (
    <main>
      <label>
        Find <input value={words} onChange={(event) => setWords(event.target.value)} />
      </label>
      <table className="contacts">
        <tbody>
          {found.map((contact) => (
            <tr key={contact.name}>
              <td>{contact.name}</td>
              <td>{contact.phone}</td>
            </tr>
          ))}
        </tbody>
      </table>
    </main>
  );
}
