import { AddForm } from "../components/AddForm";
import { money } from "../format";
import { useStored } from "../storage";

export function Budget() {
  const [costs, setCosts] = useStored<number[]>("costs", [12.5]);
  const total = costs.reduce((sum, cost) => sum + cost, 0);
  return (
    <main>
      <AddForm label="Cost" onAdd={(cost) => setCosts([...costs, Number(cost)])} />
      <p className="total">Total {money(total)}</p>
    </main>
  );
}
