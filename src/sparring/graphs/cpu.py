"""CPU graphs: what PyTorch does in one call is recorded as instructions, which a compiled loop replays."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from sparring.core import nested
from sparring.core.nested import Array, Nested
from sparring.graphs.lowering import FUSED, RULES
from sparring.graphs.operators import Watcher, can_replay, tensors_in
from sparring.graphs.program import TYPES, Program, shape_of
from sparring.graphs.stages import Stages
from sparring.ops.tensors import to_arrays, to_tensors

CPU = torch.device("cpu")


class Refused(Exception):
    pass


class Recording:
    """Of `function(inputs)`, which has been called once. It raises `Refused` if that cannot be replayed."""

    def __init__(self, function: Callable[[Nested], Nested], inputs: Nested) -> None:
        self.inputs, self._program = inputs, Program()
        with _Recorder(self._program):
            outputs = function(inputs)
        self.outputs, self.replay = nested.apply(Tensor.detach, outputs), Stages(self._program.stages).run


class CpuGraph:
    """Calls a function of a batch of tensors. Its result holds until the next call.

    The function must do the same whatever the data, and be refused, if at all, before an optimiser's step.
    `otherwise` is then called. Recording gives the very numbers that a replay would, so resuming stays exact.
    """

    def __init__(self, function: Callable[[Any], Nested], otherwise: Callable[[Any], Nested]) -> None:
        self._function, self._otherwise, self.is_refused = function, otherwise, False
        self._recorded: dict[object, Recording] = {}

    def __call__(self, batch: Any) -> Nested:
        if self.is_refused:
            return self._otherwise(batch)
        given = nested.leaves(fields := batch if isinstance(batch, dict) else vars(batch))
        if recording := self._recorded.get(key := tuple([(each.shape, each.dtype) for each in given])):
            nested.apply(Tensor.copy_, recording.inputs, fields)
            recording.replay()
            return recording.outputs
        inputs = nested.apply(partial(torch.clone, memory_format=torch.contiguous_format), fields)
        random_state = torch.get_rng_state()
        try:
            self._recorded[key] = Recording(lambda own: self._function(type(batch)(**own)), inputs)
        except Refused:
            self.is_refused = True
            torch.set_rng_state(random_state)
        return self._otherwise(batch) if self.is_refused else self._recorded[key].outputs


class RowGraph:
    """Calls a function of tensors on arrays. Each row of its outputs must depend on that of its inputs alone.

    So it can be recorded for a few numbers of rows, and take any. If it is refused, PyTorch runs it.
    """

    def __init__(self, function: Callable[..., Nested]) -> None:
        self._function, self.is_refused = torch.no_grad()(function), False
        self._recorded: dict[int, tuple[Recording, list[Array], Nested]] = {}

    def __call__(self, *arrays: Nested) -> Nested:
        given = nested.leaves(arrays)
        padded = _rounded_up(rows := len(given[0]))
        if not (self.is_refused or padded in self._recorded):
            self._record(arrays, padded)
        if self.is_refused:
            return to_arrays(self._function(*to_tensors(arrays, CPU)))
        recording, inputs, outputs = self._recorded[padded]
        for place, each in zip(inputs, given, strict=True):
            place[:rows] = each
        recording.replay()
        return nested.copy(outputs if rows == padded else nested.take(outputs, slice(rows)))

    def _record(self, like: Nested, rows: int) -> None:
        inputs = to_tensors(nested.take(like, np.zeros(rows, int)), CPU)
        try:
            recording = Recording(lambda own: self._function(*own), inputs)
        except Refused:
            self.is_refused = True
        else:
            self._recorded[rows] = recording, nested.leaves(to_arrays(inputs)), to_arrays(recording.outputs)

    def __deepcopy__(self, memo: Any) -> None:
        """It reads the weights of the original, so a copy of its owner does without."""


class _Recorder(Watcher):
    def __init__(self, program: Program) -> None:
        super().__init__()
        self._program, self._changed = program, list[tuple[Tensor, Tensor]]()

    def __exit__(self, kind: Any, *others: Any) -> None:
        super().__exit__(kind, *others)
        for tensor, before in self._changed[::-1] if kind is Refused else ():
            tensor.copy_(before)

    def _remember(self, *changing: Any) -> None:
        """As running statistics are, which must not count a refused call."""
        others = (each.detach() for each in tensors_in(changing) if not self._program.owns(each))
        self._changed += [(each, each.clone()) for each in others]

    def __torch_dispatch__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name, kwargs = function.overloadpacket.__name__, kwargs or {}
        if "out" in kwargs or not can_replay(function, args):
            raise Refused
        is_view = function.is_view or torch.Tag.inplace_view in function.tags
        if is_view or name == "_unsafe_view" or "empty" in name:
            return function(*args, **kwargs)
        if name == "native_batch_norm":
            self._remember(*args[3:5])
        if name in FUSED:
            return FUSED[name](self._program, *args, **kwargs)
        if name.startswith("_foreach_") and name.endswith("_") and (rule := RULES.get(name[9:-1])):
            for place, out in enumerate(args[0]):
                operands = (each[place] if isinstance(each, list) else each for each in args)
                self._program.evaluate(rule(self._program, *operands, **kwargs), out)
            return None
        in_place = function._schema.is_mutable
        self._remember(*args[:in_place])
        result = args[0] if in_place else function(*args, **kwargs)  # for its shape and type
        if (lowered := self._lowered(name.removesuffix("_"), args, kwargs, result, in_place)) is not None:
            return lowered
        return self._left_to_pytorch(partial(function, *_detached(args), **kwargs), result, in_place)

    def _lowered(self, name: str, args: Any, kwargs: Any, result: Any, in_place: bool) -> Any:
        tensors = tensors_in([*args, result])
        is_arithmetic = all(each.dtype in (torch.float32, torch.bool) for each in tensors_in([result]))
        is_arithmetic |= name == "sum" and args[0].dtype == torch.bool  # a count is exact in float32
        if not (name in RULES and is_arithmetic and all(x.dtype in TYPES and x.numel() for x in tensors)):
            return None
        if (found := RULES[name](self._program, *args, **kwargs)) is None:
            return None
        if in_place:
            return self._program.evaluate(found, result)
        if isinstance(result, list | tuple):
            pairs = zip(result, found, strict=True)
            return type(result)(
                None if like is None else self._like(like, each, tensors) for like, each in pairs
            )
        return self._like(result, found, tensors)

    def _like(self, result: Tensor, expression: Any, given: list[Tensor]) -> Tensor:
        """The expression's value, as a new tensor with the result's shape and type."""
        program = self._program
        is_new = isinstance(expression, Tensor) and not any(expression is each for each in given)
        if is_new and expression.is_contiguous() and expression.dtype == result.dtype:
            return expression.view(result.shape)
        out, axes = program.empty(result.shape, result.dtype), shape_of(expression)
        program.evaluate(
            expression, out.view(axes) if len(axes) > out.ndim else out
        )  # a reduction keeps axes
        return out

    def _left_to_pytorch(self, call: Callable[[], Any], result: Any, in_place: bool) -> Any:
        if in_place:
            self._program.call(call)
            return result if call() is not None else None
        kept = _detached(tensors_in([result]))
        self._program.call(lambda: torch._foreach_copy_(kept, tensors_in([call()])))
        return result


def _rounded_up(rows: int) -> int:
    """To a power of 2 or, from 256 on, by a quarter at most."""
    power = 1 << (rows - 1).bit_length()
    return rows + -rows % (power if power <= 256 else power // 8)


def _detached(given: Any) -> Any:
    """So that a replay adds nothing to autograd's own graph."""
    if isinstance(given, list | tuple):
        return [*map(_detached, given)]
    return given.detach() if isinstance(given, Tensor) else given
