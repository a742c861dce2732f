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

/** The way on from `after` now leads through the new link, unless that begins a `branch`. Skips stay. */
export function insert(drawing: Drawing, box: Box, after?: Box, branch = false): Drawing {
  if (!after || box.type === "input") return { ...drawing, boxes: [...drawing.boxes, box] };
  const next = branch ? undefined : following(drawing, after);
  const placed = { ...box, sources: [after.id, ...box.sources], outputs: branch ? [] : after.outputs };
  let rest = branch ? drawing : change(drawing, after.id, { outputs: [] });
  if (next)
    rest = change(rest, next.id, { sources: next.sources.with(next.sources.indexOf(after.id), box.id) });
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
  if (!box || !after || box.type === "input" || [box.id, box.sources[0]].includes(after.id)) return drawing;
  const rest = remove(drawing, box);
  return insert(rest, { ...box, sources: box.sources.slice(1) }, find(rest, after.id));
}

export const moveUp = (drawing: Drawing, box: Box) => swap(drawing, find(drawing, box.sources[0]), box);

export const moveDown = (drawing: Drawing, box: Box) => swap(drawing, box, following(drawing, box));

/** A merge gains a source. Any other link has its one replaced. */
export function connect(drawing: Drawing, source: string, target: string): Drawing {
  const box = find(drawing, target);
  if (!box || box.type === "input" || box.sources.includes(source)) return drawing;
  return change(drawing, target, { sources: box.type === "merge" ? [...box.sources, source] : [source] });
}

export function disconnect(drawing: Drawing, target: string, place: number): Drawing {
  return change(drawing, target, { sources: find(drawing, target)!.sources.toSpliced(place, 1) });
}

/** Neighbours change places in the wiring, so doing it twice changes nothing. A merge keeps what it joins. */
function swap(drawing: Drawing, upper?: Box, lower?: Box): Drawing {
  if (!upper || !lower || upper.type === "input" || lower.sources[0] !== upper.id) return drawing;
  const other = (id: string) => (id === upper.id ? lower.id : id === lower.id ? upper.id : id);
  const inPlaceOf = (place: Box, box: Box) => ({
    ...box,
    sources: [...place.sources.slice(0, 1), ...box.sources.slice(1)],
    outputs: place.outputs,
  });
  const boxes = drawing.boxes.map((box) =>
    box === upper ? inPlaceOf(upper, lower) : box === lower ? inPlaceOf(lower, upper) : box,
  );
  return { ...drawing, boxes: boxes.map((box) => ({ ...box, sources: box.sources.map(other) })) };
}

/** The link that goes on from this one, rather than one that it skips to. */
function following(drawing: Drawing, { id }: Box): Box | undefined {
  const all = takers(drawing, id);
  return all.find((box) => box.sources.length === 1) ?? all.find((box) => box.sources[0] === id) ?? all[0];
}

function redirect(drawing: Drawing, from: string, to?: string): Drawing {
  const sources = (box: Box) => box.sources.flatMap((id) => (id === from ? (to ?? []) : id));
  return { ...drawing, boxes: drawing.boxes.map((box) => ({ ...box, sources: sources(box) })) };
}
