// Every change to a drawing. Each gives a new one, so that undoing is going back to the old.
import type { Box, Drawing, Settings } from "./api";

export const blank = (): Drawing => ({
  boxes: [{ id: "observation", name: "observation", type: "input", settings: {}, sources: [], outputs: [] }],
  name: null,
  role: "torso",
  optimizer: null,
  comments: [],
});

export const find = (drawing: Drawing, id: string | null) => drawing.boxes.find((box) => box.id === id);

export const takers = (drawing: Drawing, id: string) =>
  drawing.boxes.filter((box) => box.sources.includes(id));

export const change = (drawing: Drawing, id: string, changes: Partial<Box>): Drawing => ({
  ...drawing,
  boxes: drawing.boxes.map((box) => (box.id === id ? { ...box, ...changes } : box)),
});

export function newBox(drawing: Drawing, type: string, settings: Settings): Box {
  const stem = type.startsWith("conv") ? `${type}_` : type;
  let number = 1;
  while (drawing.boxes.some((box) => box.name === stem + number)) number++;
  return { id: crypto.randomUUID(), name: stem + number, type, settings, sources: [], outputs: [] };
}

/** What took the link `after` now takes the new one, unless that begins a `branch`. */
export function insert(drawing: Drawing, box: Box, after?: Box, branch = false): Drawing {
  if (!after || box.type === "input") return { ...drawing, boxes: [...drawing.boxes, box] };
  const placed = { ...box, sources: [after.id, ...box.sources], outputs: branch ? [] : after.outputs };
  const rest = branch ? drawing : change(redirect(drawing, after.id, box.id), after.id, { outputs: [] });
  return { ...drawing, boxes: rest.boxes.flatMap((each) => (each.id === after.id ? [each, placed] : each)) };
}

/** The chain closes over the gap. */
export function remove(drawing: Drawing, box: Box): Drawing {
  const source = find(drawing, box.sources.find((id) => id !== box.id) ?? null);
  const closed = redirect(drawing, box.id, source?.id);
  const rest = source ? change(closed, source.id, { outputs: [...source.outputs, ...box.outputs] }) : closed;
  return { ...rest, boxes: rest.boxes.filter((each) => each.id !== box.id) };
}

export function moveAfter(drawing: Drawing, box?: Box, after?: Box): Drawing {
  if (!box || !after || box.id === after.id || box.type === "input") return drawing;
  const rest = remove(drawing, box);
  return insert(rest, { ...box, sources: box.sources.slice(1) }, find(rest, after.id));
}

export function moveUp(drawing: Drawing, box: Box): Drawing {
  return moveAfter(drawing, find(drawing, box.sources[0]), box);
}

export function moveDown(drawing: Drawing, box: Box): Drawing {
  return moveAfter(drawing, box, takers(drawing, box.id)[0]);
}

/** A merge gains a source. Any other link has its one replaced. */
export function connect(drawing: Drawing, source: string, target: string): Drawing {
  const box = find(drawing, target);
  if (!box || box.type === "input" || box.sources.includes(source)) return drawing;
  return change(drawing, target, { sources: box.type === "merge" ? [...box.sources, source] : [source] });
}

export function disconnect(drawing: Drawing, target: string, place: number): Drawing {
  return change(drawing, target, { sources: find(drawing, target)!.sources.toSpliced(place, 1) });
}

function redirect(drawing: Drawing, from: string, to?: string): Drawing {
  const sources = (box: Box) => box.sources.flatMap((id) => (id === from ? (to ?? []) : id));
  return { ...drawing, boxes: drawing.boxes.map((box) => ({ ...box, sources: sources(box) })) };
}
