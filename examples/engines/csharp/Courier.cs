// Walk to a parcel on a grid. A step off the edge is masked.

using System;
using System.Linq;
using Fields = System.Collections.Generic.Dictionary<string, object>;

class Courier : Sparring.IAgent
{
    const int Side = 9, TimeLimit = 20;
    static readonly int[] Across = { 1, 0, -1, 0 }, Down = { 0, 1, 0, -1 };

    Random random;
    int x, y, parcelX, parcelY, steps;

    public void Reset(int? seed)
    {
        if (seed != null) random = new Random(seed.Value);
        x = y = Side / 2;
        steps = 0;
        do
        {
            parcelX = random.Next(Side);
            parcelY = random.Next(Side);
        } while (parcelX == x && parcelY == y);
    }

    public Fields Observe() => new Fields { ["obs"] = new[] { (parcelX - x) / (Side - 1f), (parcelY - y) / (Side - 1f) } };

    public bool[] Mask() => Enumerable.Range(0, 4).Select(way => Inside(x + Across[way]) && Inside(y + Down[way])).ToArray();

    public double Step(Fields action, Fields info, out bool done)
    {
        var way = Convert.ToInt32(action["way"]);
        if (!Mask()[way]) throw new ArgumentException("That step leaves the grid.");
        x += Across[way];
        y += Down[way];
        var arrived = x == parcelX && y == parcelY;
        done = arrived || ++steps == TimeLimit;
        info["is_success"] = arrived;
        info["truncated"] = done && !arrived;
        return arrived ? 1 : 0;
    }

    static bool Inside(int place) => 0 <= place && place < Side;

    static void Main() => Sparring.Client.Serve(
        Enumerable.Range(0, 32).Select(_ => new Courier()).ToArray(),
        new Fields { ["obs"] = new Fields { ["space"] = "box", ["size"] = new[] { 2 } } },
        new Fields { ["way"] = new Fields { ["action_type"] = "discrete", ["size"] = 4 } });
}
