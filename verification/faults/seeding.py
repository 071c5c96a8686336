"""Importing the project with a fault in it. The files stay as they are; only the copy in memory changes.

Verilog takes a minute to build, so it gets all the circuits' faults at once, each behind a multiplexer that
the variable PRISM_FAULT selects as the simulator starts. With none selected it is the sound design.
"""

import ast
import os
import sys
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from importlib.machinery import PathFinder, SourceFileLoader
from typing import Any

from amaranth import Cat, Fragment, Instance, Mux, Signal, Value
from amaranth.back import verilog

from .table import Fault, parse, places

SELECTOR = """
module seeded_fault(output reg [15:0] number);
  initial number = $c16("atoi(getenv(\\"PRISM_FAULT\\"))");
endmodule
"""
_selector: ContextVar[Signal | None] = ContextVar("selector", default=None)

Either = Callable[[int, Callable[[], Any], Callable[[], Any]], Any]


def either(number: int, old: Callable[[], Any], new: Callable[[], Any]) -> Any:
    selector = _selector.get()
    if selector is None:
        return new() if number == int(os.environ["PRISM_FAULT"]) else old()
    # The result keeps the sound value's shape, so that no width after it changes.
    sound, faulty = Value.cast(old()), Value.cast(new())
    extended = Cat(faulty, (faulty[-1] & faulty.shape().signed).replicate(len(sound)))
    bits = Mux(selector == number, extended[: len(sound)], sound.as_unsigned())
    return bits.as_signed() if sound.shape().signed else bits


def seed(faults: Sequence[Fault], chosen: int, choose: Either = either) -> None:
    """Makes later imports have the fault with this number, counted from 1, or with 0 none."""
    numbered = [(n, fault) for n, fault in enumerate(faults, 1) if fault.in_circuit or n == chosen]
    modules = {fault.module for _, fault in numbered}
    if early := modules & set(sys.modules):
        raise RuntimeError(f"{early} are already imported")
    os.environ["PRISM_FAULT"] = str(chosen)

    class Loader(SourceFileLoader):
        def get_code(self, name: str) -> Any:
            tree = _with_faults([each for each in numbered if each[1].module == name])
            return compile(tree, self.path, "exec")

        def exec_module(self, module: Any) -> None:
            module._either = choose
            super().exec_module(module)

    class Finder:
        @staticmethod
        def find_spec(name: str, path: Any, target: Any = None) -> Any:
            if name not in modules:
                return None
            spec = PathFinder.find_spec(name, path)
            spec.loader = Loader(name, spec.origin)
            return spec

    sys.meta_path.insert(0, Finder)
    verilog.convert = _with_selector(verilog.convert)


def _with_faults(numbered: list[tuple[int, Fault]]) -> ast.Module:
    tree = parse(numbered[0][1].file)
    known, here = places(tree), dict[ast.AST, list[tuple[int, Fault]]]()
    for number, fault in numbered:
        here.setdefault(known[fault.function, fault.old, fault.nth], []).append((number, fault))

    class Seeder(ast.NodeTransformer):
        def visit(self, node: ast.AST) -> ast.AST:
            result = self.generic_visit(node)
            for number, fault in here.get(node, ()):
                text = f"_either({number}, lambda: 0, lambda: {fault.new})" if fault.in_circuit else fault.new
                seeded = ast.parse(text, mode="eval").body
                for part in ast.walk(seeded):
                    ast.copy_location(part, node)
                if fault.in_circuit:
                    seeded.args[1].body = result
                result = seeded
            return result

    return Seeder().visit(tree)


def _with_selector(convert: Callable[..., str]) -> Callable[..., str]:
    def converted(component: Any, **options: Any) -> str:
        selector = Signal(16, name="fault")
        token = _selector.set(selector)
        try:
            fragment = Fragment.get(component, None)
        finally:
            _selector.reset(token)
        fragment.add_subfragment(Instance("seeded_fault", o_number=selector), "seeded")
        return convert(fragment, **options) + SELECTOR

    return converted
