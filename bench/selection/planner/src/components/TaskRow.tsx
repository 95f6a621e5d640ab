export interface Task {
  title: string;
  done: boolean;
}

export function TaskRow({
  task,
  onToggle,
}: {
  task: Task;
  onToggle: () => void;
}) {
  return (
    <li className={task.done ? "task done" : "task"}>
      <label>
        <input type="checkbox" checked={task.done} onChange={onToggle} /> {task.title}
      </label>
    </li>
  );
}
