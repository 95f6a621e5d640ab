import { useState } from "react";

export function AddForm({
  label,
  onAdd,
}: {
  label: string;
  onAdd: (text: string) => void;
}) {
  const [text, setText] = useState("");
  const add = () => {
    onAdd(text);
    setText("");
  };
  return (
    <div className="add-form">
      <label>
        {label} <input value={text} onChange={(event) => setText(event.target.value)} />
      </label>
      <button onClick={add}>Add</button>
    </div>
  );
}
