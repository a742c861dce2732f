// Curves against steps, one for each run.
import { useEffect, useRef } from "react";
import uPlot from "uplot";

export type Curve = { label: string; colour: string; steps: number[]; values: number[] };

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const axis: uPlot.Axis = {
  stroke: "#64748b",
  grid: { stroke: "#eef2f7", width: 1 },
  ticks: { show: false },
  values: (_, ticks) => ticks.map(compact.format),
};

export function Chart({ title, curves }: { title: string; curves: Curve[] }) {
  const holder = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>(null);

  useEffect(() => {
    const size = () => ({ width: holder.current?.clientWidth ?? 0, height: 250 });
    const series = curves.map(({ label, colour }) => ({ label, stroke: colour, width: 2, spanGaps: true }));
    const options = {
      ...size(),
      scales: { x: { time: false } },
      axes: [axis, axis],
      series: [{ label: "step" }, ...series],
    };
    const made = (plot.current = new uPlot(options, undefined, holder.current!));
    const watcher = new ResizeObserver(() => made.setSize(size()));
    watcher.observe(holder.current!);
    return () => {
      watcher.disconnect();
      made.destroy();
    };
  }, [JSON.stringify(curves.map(({ label, colour }) => [label, colour]))]);

  const points = curves.reduce((sum, { steps }) => sum + steps.length, 0);
  useEffect(() => {
    if (curves.length) plot.current!.setData(uPlot.join(curves.map(({ steps, values }) => [steps, values])));
  }, [JSON.stringify(curves)]);

  return <div ref={holder} role="img" aria-label={`${title}: ${points} points`} />;
}
