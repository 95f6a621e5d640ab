import { useStored } from "../storage";

export function Settings() {
  const [dark, setDark] = useStored("dark", false);
  return (
    <main className={dark ? "dark" : undefined}>
      <label>
        <input type="checkbox" checked={dark} onChange={() => setDark(!dark)} /> Dark theme
      </label>
      <p>The theme is {dark ? "dark" : "light"}</p>
    </main>
  );
}
