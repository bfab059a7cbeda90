"""From tape nodes to the source of one Python function, the same for every arithmetic."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count

from numeric.tape import Loop, Node

MAX_INLINE = 200  # characters; keeps clear of the compiler's limit on nesting


@dataclass
class Block:
    """The module, the function, or the body of a loop."""

    loop: Loop | None = None
    lines: list[str] = field(default_factory=list)
    names: dict[Node, str] = field(default_factory=dict)

    def indented(self) -> list[str]:
        return [f"    {line}" for line in self.lines]


def source(inputs: Sequence[Node], outputs: list[Node], fixed: Sequence[Node] | None = None) -> str:
    """A module that defines `run(*inputs)`, which returns the outputs as a tuple.

    With `fixed` inputs, `run(*fixed)` does what depends on them alone and returns that function.
    """
    groups = [inputs] if fixed is None else [fixed, inputs]
    blocks = [
        Block(names={node: f"a{j}_{k}" for k, node in enumerate(group)})
        for j, group in enumerate(groups)
    ]
    heads = [f"def run({', '.join(block.names.values())}):" for block in blocks]
    stack = [Block(), *blocks]
    last = f"return {Emitter(outputs, len(blocks)).tuple_of(outputs, stack)}"
    for outer, inner, head in zip(stack[-2::-1], stack[::-1], heads[::-1], strict=False):
        inner.lines.append(last)
        outer.lines += [head, *inner.indented()]
        last = "return run"
    return "\n".join(stack[0].lines)


def _fusion_key(node: Node) -> tuple[object, ...]:
    return node.data, node.scope, node.rank, node.varies, node.op == "features"


class Emitter:
    """Writes each node in the outermost block that can compute it."""

    def __init__(self, outputs: list[Node], functions: int) -> None:
        self.functions = functions  # how many are nested
        self.uses = Counter(outputs)
        self.fused: dict[tuple[object, ...], list[Node]] = defaultdict(list)
        self.fresh = (f"t{k}" for k in count())
        self.serial: set[Loop] = set()  # loops that cannot hand arrays to what is inside them
        pending = list(self.uses)
        while pending:
            node = pending.pop()
            if isinstance(node.data, Loop):
                self.fused[_fusion_key(node)].append(node)
                scalars = [node] if node.op == "root" else node.data.setup
                self.serial.update(*(scalar.scope - {node.data} for scalar in scalars))
            for need in node.needs:
                self.uses[need] += 1
                if self.uses[need] == 1:
                    pending.append(need)

    def tuple_of(self, nodes: list[Node] | tuple[Node, ...], stack: list[Block]) -> str:
        return "(" + "".join(f"{self.text(node, stack)}, " for node in nodes) + ")"

    def text(self, node: Node, stack: list[Block]) -> str:
        depth = 0 if node.constant else self.functions if node.varies else 1
        depth = max((k for k, b in enumerate(stack) if b.loop in node.scope), default=depth)
        home, visible = stack[depth], stack[: depth + 1]
        if node in home.names:
            return home.names[node]
        if isinstance(node.data, Loop):
            self._loop(node, visible)
            return home.names[node]
        text = self._operation(node, visible)
        if text.isidentifier():
            return text
        if self.uses[node] == 1 and home is stack[-1] and len(text) < MAX_INLINE:
            return text
        home.names[node] = next(self.fresh)
        home.lines.append(f"{home.names[node]} = {text}")
        return home.names[node]

    def _operation(self, node: Node, stack: list[Block]) -> str:
        args = [self.text(arg, stack) for arg in node.args]
        match node.op:
            case "number":
                return f"ratio({node.data.numerator:#x}, {node.data.denominator:#x})"
            case "+" | "-" | "*" | "/":
                return f"({args[0]} {node.op} {args[1]})"
            case "neg":
                return f"(-{args[0]})"
            case "frozen":
                return args[0]
            case "infinity":
                return "None"
            case "feature":
                return f"[({args[0]}, {args[1]})]"
        return f"{node.op}({', '.join(args)})"

    def _loop(self, node: Node, stack: list[Block]) -> None:
        """Emits the loop behind a node, with all the other nodes that can share it."""
        home, loop = stack[-1], node.data
        group = [node] if loop.kind == "root" else self.fused[_fusion_key(node)]
        names = [next(self.fresh) for _ in group]
        if loop.kind == "rows" or node.op == "features":
            home.lines += self._rows(loop, group, names, stack)
        else:
            call = {"bulk": self._bulk, "integral": self._integral, "root": self._root}[loop.kind]
            home.lines.append(f"{', '.join(names)}, = {call(loop, group, stack)}")
        home.names.update(zip(group, names, strict=True))

    def _body(self, loop: Loop) -> tuple[Block, str]:
        block = Block(loop, names={variable: next(self.fresh) for variable in loop.variables})
        return block, ", ".join(block.names.values())

    def _closure(self, loop: Loop, results: list[Node], stack: list[Block]) -> str:
        (block, variables), name = self._body(loop), next(self.fresh)
        block.lines.append(f"return {self.tuple_of(results, [*stack, block])}")
        stack[-1].lines += [f"def {name}({variables}):", *block.indented()]
        return name

    def _integrand(self, loop: Loop, results: list[Node], stack: list[Block]) -> str:
        closure = self._closure(loop, results, stack)
        return f"one_by_one({closure})" if loop in self.serial else closure

    def _axes(self, stack: list[Block]) -> int:
        """How many array axes the enclosing loops occupy."""
        loops = [block.loop for block in stack if block.loop and block.loop not in self.serial]
        return sum(loop.kind in ("bulk", "integral") for loop in loops)

    def _rows(
        self, loop: Loop, group: list[Node], names: list[str], stack: list[Block]
    ) -> list[str]:
        block, variables = self._body(loop)
        gathers = group[0].op == "features"
        for node, name in zip(group, names, strict=True):
            if gathers:
                block.lines.append(f"{name}.append({self.tuple_of(node.args, [*stack, block])})")
            else:
                block.lines.append(f"{name} = {name} + {self.text(node.args[0], [*stack, block])}")
        starts = [f"{name} = {'[]' if gathers else '0'}" for name in names]
        return [
            *starts,
            f"for {variables}, in {self.text(loop.setup[0], stack)}:",
            *block.indented(),
        ]

    def _bulk(self, loop: Loop, group: list[Node], stack: list[Block]) -> str:
        body = self._integrand(loop, [node.args[0] for node in group], stack)
        return f"total({body}, {self.text(loop.setup[0], stack)}, {self._axes(stack)})"

    def _integral(self, loop: Loop, group: list[Node], stack: list[Block]) -> str:
        lo, hi, position, *features = loop.setup
        checked = list(dict.fromkeys(node.args[1] for node in group))
        bodies = list(dict.fromkeys([*checked, *(node.args[0] for node in group)]))
        body = self._integrand(loop, bodies, stack)
        mapping = "None" if position in loop.variables else self._closure(loop, [position], stack)
        hints = " + ".join(["[]", *(self.text(feature, stack) for feature in features)])
        limits = f"{self.text(lo, stack)}, {self.text(hi, stack)}"
        result = next(self.fresh)
        stack[-1].lines.append(
            f"{result} = integrate({body}, {len(checked)}, {limits}, {mapping}, {hints}, "
            f"{self._axes(stack)})"
        )
        picks = (f"{result}[{int(n.op == 'rule_error')}][{bodies.index(n.args[0])}]" for n in group)
        return ", ".join(picks) + ","

    def _root(self, loop: Loop, group: list[Node], stack: list[Block]) -> str:
        return f"root({self._closure(loop, list(group[0].args), stack)}),"
