// The page: its two views, and the one place where a refusal is shown.
import { useState } from "react";
import { createRoot } from "react-dom/client";
import { get, useAnswer, type Catalogue } from "./api";
import { useDocument } from "./document";
import { Editor } from "./Editor";
import { Runs } from "./Runs";

function Studio() {
  const { answer: catalogue, error } = useAnswer(() => get<Catalogue>("catalogue"), []);
  const file = useDocument();
  const [view, setView] = useState("Design");
  const [env, setEnv] = useState("CartPole-v1");
  const [chosen, choose] = useState<string>();
  const [refusal, setRefusal] = useState("");

  function attempt(work: Promise<unknown>) {
    setRefusal("");
    work.catch(({ message }: Error) => setRefusal(message));
  }

  function started(run: string) {
    choose(run);
    setView("Runs");
  }

  if (!catalogue) return <p className="empty">{error}</p>;
  return (
    <>
      <nav>
        <img src="icon.svg" alt="" />
        <strong>Sparring studio</strong>
        {["Design", "Runs"].map((name) => (
          <button key={name} aria-current={name === view} onClick={() => setView(name)}>
            {name}
          </button>
        ))}
        <span title={catalogue.folder}>{catalogue.folder.split(/[\\/]/).at(-1)}</span>
      </nav>
      {view === "Design" ? (
        <Editor {...{ catalogue, file, env, setEnv, attempt, started }} />
      ) : (
        <Runs {...{ chosen, choose, attempt }} />
      )}
      {refusal && (
        <div className="error toast" role="alert">
          {refusal}
          <button className="close" aria-label="Dismiss" onClick={() => setRefusal("")}>
            ×
          </button>
        </div>
      )}
      <datalist id="games">
        {catalogue.games.map((id) => (
          <option key={id} value={id} />
        ))}
      </datalist>
    </>
  );
}

createRoot(document.getElementById("root")!).render(<Studio />);
