// Connects a game in C# to Sparring. docs/reference/protocol.md describes the messages.

using System;
using System.Collections;
using System.Collections.Generic;
using System.Globalization;
using System.IO;
using System.Linq;
using System.Net.Sockets;
using System.Text;
using System.Text.RegularExpressions;
using Fields = System.Collections.Generic.Dictionary<string, object>;

namespace Sparring
{
    public interface IAgent
    {
        /// <summary>Without a seed, the random numbers go on from the last episode.</summary>
        void Reset(int? seed);

        Fields Observe();

        /// <summary>Which actions are legal, or null in a game where all always are.</summary>
        bool[] Mask();

        /// <summary>A discrete part of the action is a double, and a continuous one a list of them.</summary>
        double Step(Fields action, Fields info, out bool done);
    }

    public static class Client
    {
        public static void Serve(IAgent[] agents, Fields observationSpace, Fields actionSpace)
        {
            var port = Environment.GetCommandLineArgs().LastOrDefault(word => word.StartsWith("--port="));
            using (var socket = new TcpClient("127.0.0.1", port == null ? 11008 : int.Parse(port.Substring(7))))
            {
                socket.NoDelay = true;
                var reader = new BinaryReader(socket.GetStream());
                var writer = new BinaryWriter(new BufferedStream(socket.GetStream(), 1 << 16));
                while (true)
                {
                    var message = (Fields)Json.Parse(Encoding.UTF8.GetString(reader.ReadBytes(reader.ReadInt32())));
                    Fields reply;
                    switch ((string)message["type"])
                    {
                        case "close": return;
                        case "reset": reply = Reset(agents, message); break;
                        case "action": reply = Step(agents, (List<object>)message["action"]); break;
                        case "env_info":
                            reply = new Fields { ["type"] = "env_info", ["n_agents"] = agents.Length };
                            reply["observation_space"] = observationSpace;
                            reply["action_space"] = actionSpace;
                            break;
                        default: continue;
                    }
                    var bytes = Encoding.UTF8.GetBytes(Json.Write(reply));
                    writer.Write(bytes.Length);
                    writer.Write(bytes);
                    writer.Flush();
                }
            }
        }

        static Fields Reset(IAgent[] agents, Fields message)
        {
            var seed = message.ContainsKey("seed") ? Convert.ToInt32(message["seed"]) : 0;
            for (var n = 0; n < agents.Length; n++) agents[n].Reset(seed ^ n);
            return Shown("reset", agents, agents.Select(_ => new Fields()).ToArray());
        }

        static Fields Step(IAgent[] agents, List<object> actions)
        {
            var infos = agents.Select(_ => new Fields()).ToArray();
            var rewards = new double[agents.Length];
            var done = new bool[agents.Length];
            for (var n = 0; n < agents.Length; n++)
            {
                rewards[n] = agents[n].Step((Fields)actions[n], infos[n], out done[n]);
                if (!done[n]) continue;
                infos[n]["final_obs"] = agents[n].Observe();
                agents[n].Reset(null);
            }
            var reply = Shown("step", agents, infos);
            reply["reward"] = rewards;
            reply["done"] = done;
            return reply;
        }

        static Fields Shown(string type, IAgent[] agents, Fields[] infos)
        {
            for (var n = 0; n < agents.Length; n++)
            {
                var mask = agents[n].Mask();
                if (mask != null) infos[n]["action_mask"] = mask;
            }
            return new Fields { ["type"] = type, ["obs"] = agents.Select(agent => agent.Observe()), ["info"] = infos };
        }
    }

    /// <summary>Just enough for these messages, since not every engine has a library. Keep names plain.</summary>
    static class Json
    {
        static readonly Regex Token = new Regex("\"[^\"]*\"|[{}\\[\\]]|[-+.\\w]+");

        public static string Write(object value)
        {
            if (value is string) return $"\"{value}\"";
            if (value is bool) return (bool)value ? "true" : "false";
            if (value is Fields)
                return "{" + string.Join(",", ((Fields)value).Select(f => $"\"{f.Key}\":{Write(f.Value)}")) + "}";
            if (value is IEnumerable) return "[" + string.Join(",", ((IEnumerable)value).Cast<object>().Select(Write)) + "]";
            return Convert.ToString(value, CultureInfo.InvariantCulture);
        }

        public static object Parse(string text) =>
            Next(new Queue<string>(Token.Matches(text).Cast<Match>().Select(match => match.Value)));

        static object Next(Queue<string> tokens)
        {
            var token = tokens.Dequeue();
            if (token[0] == '"') return token.Trim('"');
            if (token != "[" && token != "{") return double.Parse(token, CultureInfo.InvariantCulture);
            var items = new List<object>();
            while (tokens.Peek() != "]" && tokens.Peek() != "}") items.Add(Next(tokens));
            if (tokens.Dequeue() == "]") return items;
            return Enumerable.Range(0, items.Count / 2).ToDictionary(n => (string)items[2 * n], n => items[2 * n + 1]);
        }
    }
}
