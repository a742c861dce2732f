"""RLSimion experiments, written from short descriptions."""


def link(kind, id, **parameters):
    values = "".join(
        f'<ParameterBase Name="{name.replace("_", " ")}"><Value>{value}</Value></ParameterBase>'
        for name, value in parameters.items()
    )
    return f"""<LinkBase xsi:type="{kind}Layer" Name="{kind}" ID="{id}">
        <Parameters>{values}</Parameters></LinkBase>"""


def reading(id, name="state-input"):
    return link("Input", id, Input_Data=name)


def dense(id, units, activation="linear"):
    return link("Dense", id, Units=units, Activation=activation)


def merge(id, *targets, axis=0):
    connections = "".join(f'<LinkConnection TargetID="{target}"/>' for target in targets)
    stale = f"<RawValue>{dense(targets[0], 999)}</RawValue>"
    return link("Merge", id, Axis=axis, Links=connections).replace(
        "</Value></ParameterBase></P", f"</Value>{stale}</ParameterBase></P"
    )


def sides(*numbers):
    return "".join(f"<x{place}>{number}</x{place}>" for place, number in enumerate(numbers, 1))


def problem(output, *chains, declared=(), optimizer="Adam", **constants):
    inputs = f'<InputData ID="state-input"><Shape>{sides(*declared)}</Shape></InputData>' * bool(declared)
    pairs = "".join(
        f"<Pair><Key>{key}</Key><Value>{value}</Value></Pair>" for key, value in constants.items()
    )
    written = "".join(f"<Chain><ChainLinks>{''.join(chain)}</ChainLinks></Chain>" for chain in chains)
    return f"""<Problem xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"><Inputs>{inputs}</Inputs>
        <OptimizerSetting><Optimizer xsi:type="Optimizer{optimizer}"><Parameters>{pairs}</Parameters>
        </Optimizer></OptimizerSetting><Output><LinkConnection TargetID="{output}"/></Output>
        <NetworkArchitecture><Chains>{written}</Chains></NetworkArchitecture></Problem>"""


def listed(tag, count):
    return "".join(f"<{tag}><{tag}>v{place}</{tag}></{tag}>" for place in range(count))


def experiment(states, actions, **networks):
    held = "".join(
        f"<{tag}>{text}</{tag}>".replace(tag, tag.replace("_", "-")) for tag, text in networks.items()
    )
    variables = listed("Input-State", states) + listed("Output-Action", actions)
    return f"<RLSimion><Method>{variables}<Learning-Rate>0.003</Learning-Rate>{held}</Method></RLSimion>"


def layered(states, layers, levels, actions=1):
    """A Q-network in the later format."""
    written = "".join(
        f"<Layers><Num-Units>{units}</Num-Units><Activation>{activation}</Activation></Layers>"
        for units, activation in layers
    )
    learner = "<Learner><Learner-Type><Adam/></Learner-Type></Learner>"
    variables = listed("Input-State", states) + listed("Output-Action", actions)
    return f"<Net>{variables}<Num-Action-Steps>{levels}</Num-Action-Steps>{written}{learner}</Net>"


PICTURES = problem(
    "h",
    [
        reading("a"),
        link("Convolution2D", "b", Filters=4, Kernel_Size=sides(3, 2), Stride=sides(2, 1), Activation="ELU"),
        merge("c", "b", "b", axis=2),
        link("Reshape", "d", **{"4D_Shape": sides(5, 2, 24, 0)}),
        link("Flatten", "e"),
        link("BatchNormalization", "f"),
        link("Dropout", "g", Rate=20),
        link("Activation", "h", Activation="softsign"),
        dense("dead", 7),
    ],
    declared=[9, 6, 3],
    optimizer="RMSProp",
    Gamma=0.9,
    Inc=2,
)
DQN = experiment(
    2, 1, neural_network=problem("c", [reading("a"), dense("b", 100, "relu"), dense("c", 2)], declared=[5])
)
DDPG = experiment(
    2,
    2,
    Critic_Network=problem(
        "g",
        [merge("e", "b", "d"), dense("f", 32, "relu"), dense("g", 1)],
        [reading("a"), dense("b", 16, "relu")],
        [reading("c", "action-input"), dense("d", 16, "relu")],
    ),
    Actor_Network=problem(
        "d",
        [
            reading("a"),
            dense("b", 10, "relu"),
            dense("c", 2, "tanh"),
            link("LinearTransformation", "d", Scale=2, Offset=0),
        ],
    ),
)
