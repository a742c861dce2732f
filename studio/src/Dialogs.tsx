// Opening, what an import changed, and starting a run.
import { useEffect, useRef, useState, type ReactNode } from "react";
import { get, post, useAnswer, type Catalogue, type Settings } from "./api";
import { Fields } from "./Fields";

export type Imported = { path: string; notes: string[] }[];
type Closing = { close: () => void };

function Dialog({ title, close, children }: Closing & { title: string; children: ReactNode }) {
  const element = useRef<HTMLDialogElement>(null);
  useEffect(() => element.current!.showModal(), []);
  return (
    <dialog ref={element} onClose={close} aria-label={title}>
      <h1>{title}</h1>
      {children}
      <button className="close" aria-label="Close" onClick={close}>
        ×
      </button>
    </dialog>
  );
}

const useFiles = () => useAnswer(() => get<string[]>("networks"), []).answer;
const builtIn = (catalogue: Catalogue) => Object.keys(catalogue.built_in).filter((name) => name !== "table");

export function OpenDialog({
  catalogue,
  open,
  close,
}: Closing & { catalogue: Catalogue; open: (name: string, isBuiltIn?: boolean) => void }) {
  const files = useFiles();
  return (
    <Dialog title="Open a network" close={close}>
      <h2>In this folder</h2>
      {files?.length === 0 && <p className="hint">None has been saved yet.</p>}
      {files?.map((path) => (
        <button key={path} className="entry" onClick={() => open(path)}>
          {path}
        </button>
      ))}
      <h2>A copy of a built-in one</h2>
      {builtIn(catalogue).map((name) => (
        <button key={name} className="entry" onClick={() => open(name, true)}>
          {name} <small>{catalogue.built_in[name]}</small>
        </button>
      ))}
    </Dialog>
  );
}

export function ImportDialog({
  imported,
  open,
  close,
}: Closing & { imported: Imported; open: (name: string) => void }) {
  return (
    <Dialog title="Imported from RLSimion" close={close}>
      {imported.map(({ path, notes }) => (
        <section key={path}>
          <button className="entry" onClick={() => open(path)}>
            Open {path}
          </button>
          <ul className="hint">
            {notes.map((note) => (
              <li key={note}>{note}</li>
            ))}
          </ul>
        </section>
      ))}
    </Dialog>
  );
}

type Training = Closing & {
  catalogue: Catalogue;
  env: string;
  network: string;
  started: (run: string) => void;
};

export function TrainDialog({ catalogue, env, network, started, close }: Training) {
  const [order, setOrder] = useState<Settings>({ env, network });
  const [{ error, isWaiting }, setState] = useState({ error: "", isWaiting: false });
  const networks = [...new Set([network, ...(useFiles() ?? []), ...builtIn(catalogue)])];
  const set = (key: string) => (event: { target: { value: string } }) =>
    setOrder({ ...order, [key]: event.target.value || undefined });
  const choice = (title: string, key: string, options: string[], otherwise: string) => (
    <label>
      <span>{title}</span>
      <select value={String(order[key] ?? "")} onChange={set(key)}>
        <option value="">{otherwise}</option>
        {options.map((option) => (
          <option key={option}>{option}</option>
        ))}
      </select>
    </label>
  );

  function start(event: { preventDefault: () => void }) {
    event.preventDefault();
    setState({ error: "", isWaiting: true });
    post<string>("train", order).then(started, ({ message }) =>
      setState({ error: message, isWaiting: false }),
    );
  }

  return (
    <Dialog title="Train" close={close}>
      <form onSubmit={start}>
        <label>
          <span>game</span>
          <input required list="games" value={String(order.env ?? "")} onChange={set("env")} />
        </label>
        {choice("algorithm", "algo", catalogue.algorithms, "whichever suits")}
        {choice("network", "network", networks, "whichever suits")}
        {choice("critic's network", "critic_network", networks, "the same, if it has a critic")}
        <Fields
          fields={[
            { key: "steps", kind: "integer", least: 1, default: "the algorithm's" },
            { key: "seed", kind: "integer", least: 0, default: 0 },
            { key: "lr", kind: "number", default: "the network's, or else the algorithm's" },
          ]}
          value={order}
          onChange={setOrder}
        />
        {error && (
          <p className="error" role="alert">
            {error}
          </p>
        )}
        <button className="primary" disabled={isWaiting}>
          {isWaiting ? "Starting…" : "Start"}
        </button>
      </form>
    </Dialog>
  );
}
