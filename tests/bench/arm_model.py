"""Cycles per MAC of the AArch64 inner loops, from llvm-mca's models of cores. Nothing is timed.

It needs the cross-build of tests/run, and Debian's llvm-19:

    meson devenv -C build python3 ../tests/bench/arm_model.py [MODEL.npu]

With a binary, it also adds up an estimate of its time on a Raspberry Pi 5: four such cores at
2.4 GHz, which never wait for memory or for each other.
"""

import json
import math
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

KERNELS = Path(__file__).resolve().parents[2] / "build/arm/runtime/libnpu-kernels.a"
# LLVM models the Cortex-A76 as an A57. The Neoverse N1 is the A76's own pipeline.
CORES = {"Cortex-A76": "neoverse-n1", "Cortex-A72": "cortex-a72", "Neoverse N2": "neoverse-n2"}
# By class: what it computes, and the oldest of those cores that can run it.
TILES = {
    "MatrixTile": ("8 bits, i8mm", "Neoverse N2"),
    "DotTile": ("8 bits, dot products", "Cortex-A76"),
    "PairTile": ("8 bits, depthwise, dot products", "Cortex-A76"),
    "DigitTile": ("16 bits, dot products", "Cortex-A76"),
    "PlainTile<false, false>": ("8 bits, plain NEON", "Cortex-A72"),
    "PlainTile<false, true>": ("8 bits, depthwise, plain NEON", "Cortex-A72"),
    "PlainTile<true, false>": ("16 bits, plain NEON", "Cortex-A72"),
    "PlainTile<true, true>": ("16 bits, depthwise", "Cortex-A72"),
}
BY_AGE = ["Cortex-A72", "Cortex-A76", "Neoverse N2"]
# The share of a tile's products that are MACs of the layer.
USEFUL = {"PairTile": 1 / 2, "DigitTile": 1 / 3}
PI_5_CYCLES_PER_MS = 4 * 2.4e6
# Assumed, for each value that a layer other than a convolution writes.
OTHER_CYCLES = 4
ITERATIONS = 200


def count_macs(instruction: str) -> int:
    if instruction.startswith("sdot"):
        return 16
    if instruction.startswith("usmmla"):
        return 32
    product = re.match(r"(smull|smlal)2?\s+v\d+\.(\d+)", instruction)
    return int(product[2]) if product else 0


def read_code(function: str) -> list[tuple[str, str]]:
    return re.findall(r"^ *([0-9a-f]+):\s+(.*?)(?:\s*(?://|<).*)?$", function, re.MULTILINE)


def is_branch(instruction: str) -> bool:
    return re.match(r"b\b|bl\b|cbn?z|tbn?z|ret", instruction) is not None


def inner_loops(function: str) -> Iterator[list[str]]:
    """The runs of instructions that end with a branch to their own start."""
    code = read_code(function)
    addresses = [address for address, _ in code]
    for end, (_, instruction) in enumerate(code):
        target = instruction.split()[-1]
        if instruction.startswith("b.") and target in addresses[:end]:
            body = [text for _, text in code[addresses.index(target) : end]]
            if not any(map(is_branch, body)):
                yield [*body, "b.ne ."]


def count_cycles(loop: list[str], model: str) -> float:
    command = ["llvm-mca-19", "-mtriple=aarch64", f"-mcpu={model}", f"-iterations={ITERATIONS}"]
    report = subprocess.check_output(command, input="\n".join(loop), text=True)
    return int(re.findall(r"Total Cycles:\s+(\d+)", report)[0]) / ITERATIONS


def cycles_per_mac(function: str, tile: str, model: str) -> float:
    """Where a tile has loops of the same size for 8-bit and 16-bit inputs, it is the slower."""
    loops = {tuple(loop): sum(map(count_macs, loop)) for loop in inner_loops(function)}
    most = max(loops.values())
    cycles = max(count_cycles(list(loop), model) for loop, macs in loops.items() if macs == most)
    return cycles / (most * USEFUL.get(tile, 1))


def cycles_per_output(function: str, tile: str, model: str) -> float:
    """All vector instructions but the products: too many, as no layer takes every branch."""
    code = [text for _, text in read_code(function)]
    rest = [text for text in code if re.search(r"\bv\d+\.", text) and not count_macs(text)]
    return count_cycles(rest, model) / (32 if tile == "DigitTile" else 64)


def estimate(binary: str, functions: dict[str, str]) -> str:
    model = CORES["Cortex-A76"]
    costs = {
        tile: (
            cycles_per_mac(functions[tile], tile, model),
            cycles_per_output(functions[tile], tile, model),
        )
        for tile in ("DotTile", "PairTile", "DigitTile", "PlainTile<true, true>")
    }
    bench = ["npu", "bench", binary, "--layers", "--json", "--frames", "1"]
    layers = json.loads(subprocess.check_output(bench))["layers"]
    products = rest = 0.0
    for layer in layers:
        outputs, is_narrow = math.prod(layer["shape"]), layer["bits"] == 8
        if kind := re.match(r"(\d+)x(\d+) (dense|grouped) of (\d+)", layer["work"]):
            taps, is_dense = int(kind[1]) * int(kind[2]), kind[3] == "dense"
            tiles = ("DigitTile", "DotTile") if is_dense else ("PlainTile<true, true>", "PairTile")
            per_mac, per_output = costs[tiles[is_narrow]]
            # A box branch computes only some of its outputs, and a tile always 16 channels.
            outputs = layer["macs"] / taps / (int(kind[4]) if is_dense else 1)
            waste = math.ceil(layer["shape"][-1] / 16) * 16 / layer["shape"][-1]
            products += layer["macs"] * per_mac * waste
            rest += outputs * per_output * waste
        else:
            products += (
                layer["macs"] * cycles_per_mac(functions["PlainTile<true, false>"], "", model)
                if layer["macs"]
                else 0
            )
            rest += outputs * OTHER_CYCLES
    products, rest = products / PI_5_CYCLES_PER_MS, rest / PI_5_CYCLES_PER_MS
    return f"{products + rest:.1f} ms in the model, of which {products:.1f} are products"


def main() -> None:
    listing = subprocess.check_output(
        ["aarch64-linux-gnu-objdump", "-dC", "--no-show-raw-insn", KERNELS], text=True
    )
    functions = {
        tile: next(
            part for part in listing.split("\n\n") if re.match(rf".*convolve_tiles<.*{tile}", part)
        )
        for tile in TILES
    }
    print(f"| inner loop | {' | '.join(CORES)} |\n|---|---|---|---|")
    for tile, (title, oldest) in TILES.items():
        cells = (
            f"{cycles_per_mac(functions[tile], tile, model):.3f}"
            if BY_AGE.index(core) >= BY_AGE.index(oldest)
            else ""
            for core, model in CORES.items()
        )
        print(f"| {title} | {' | '.join(cells)} |")
    for binary in sys.argv[1:]:
        print(f"{binary}: {estimate(binary, functions)}")


if __name__ == "__main__":
    main()
