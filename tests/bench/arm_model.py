"""Cycles per MAC of the AArch64 inner loops, from llvm-mca's models of cores. Nothing is timed.

It needs the cross-build of tests/run, and Debian's llvm-19:

    python3 tests/bench/arm_model.py
"""

import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

KERNELS = Path(__file__).resolve().parents[2] / "build/arm/runtime/libnpu-kernels.a"
# LLVM models the Cortex-A76 as an A57. The Neoverse N1 is the A76's own pipeline.
CORES = {"Cortex-A76": "neoverse-n1", "Cortex-A72": "cortex-a72"}
TILES = {
    "true, false, false": "8 bits, dot products",
    "false, false, false": "8 bits, plain NEON",
    "false, false, true": "8 bits, depthwise",
    "false, true, false": "16 bits",
    "false, true, true": "16 bits, depthwise",
}
ITERATIONS = 200


def count_macs(instruction: str) -> int:
    if instruction.startswith("sdot"):
        return 16
    product = re.match(r"(smull|smlal)2?\s+v\d+\.(\d+)", instruction)
    return int(product[2]) if product else 0


def inner_loops(function: str) -> Iterator[list[str]]:
    """The runs of instructions that end with a branch to their own start."""
    code = re.findall(r"^ *([0-9a-f]+):\s+(.*?)(?:\s*(?://|<).*)?$", function, re.MULTILINE)
    addresses = [address for address, _ in code]
    for end, (_, instruction) in enumerate(code):
        target = instruction.split()[-1]
        if instruction.startswith("b.") and target in addresses[:end]:
            body = [text for _, text in code[addresses.index(target) : end]]
            if not any(re.match(r"b\b|cbn?z|tbn?z|ret", text) for text in body):
                yield [*body, "b.ne ."]


def count_cycles(loop: list[str], model: str) -> float:
    command = ["llvm-mca-19", "-mtriple=aarch64", f"-mcpu={model}", f"-iterations={ITERATIONS}"]
    report = subprocess.check_output(command, input="\n".join(loop), text=True)
    return int(re.findall(r"Total Cycles:\s+(\d+)", report)[0]) / ITERATIONS


def main() -> None:
    listing = subprocess.check_output(
        ["aarch64-linux-gnu-objdump", "-dC", "--no-show-raw-insn", KERNELS], text=True
    )
    print(f"| inner loop | {' | '.join(CORES)} |\n|---|---|---|")
    for arguments, title in TILES.items():
        function = next(
            part
            for part in listing.split("\n\n")
            if re.match(rf".*convolve_tiles<.*Tile<{arguments}>", part)
        )
        loop = max(inner_loops(function), key=lambda each: sum(map(count_macs, each)))
        macs = sum(map(count_macs, loop))
        cells = (
            ""
            if "dot" in title and model == "cortex-a72"
            else f"{count_cycles(loop, model) / macs:.3f}"
            for model in CORES.values()
        )
        print(f"| {title} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
