import { AddForm } from "../components/AddForm";
import { type Task, TaskRow } from "../components/TaskRow";
import { count } from "../format";
import { useStored } from "../storage";

export function Tasks() {
  const [tasks, setTasks] = useStored<Task[]>("tasks", [{ title: "Water plants", done: false }]);
  const toggle = (task: Task) => {
    setTasks(tasks.map((each) => (each === task ? { ...task, done: !task.done } : each)));
  };
  return (
    <main>
      <AddForm label="New task" onAdd={(title) => setTasks([...tasks, { title, done: false }])} />
      <ul>
        {tasks.map((task) => (
          <TaskRow key={task.title} task={task} onToggle={() => toggle(task)} />
        ))}
      </ul>
      <p>{count(tasks.filter((task) => !task.done).length, "task")} left</p>
    </main>
  );
}
