# shellcheck shell=bash
# Builds and runs the fuzz targets. It is sourced after tests/setup.sh.

fuzz_build=$build/fuzz
fuzz_targets=(arrays binary labels onnx script target)

build_fuzzers() {
  # llvm-19 has the symbolizer, without which reports name no function and leaks.txt matches none.
  install_packages clang-19 libclang-rt-19-dev llvm-19
  say "Building the fuzz targets in $fuzz_build"
  CXX=clang++-19 configure "$fuzz_build" -Dtests=enabled -Dfuzzers=true -Dplugin=disabled -Dcuda=disabled \
    -Db_sanitize=address,undefined -Db_lundef=false -Doptimization=1 \
    -Dcpp_args='-g1 -fsanitize=fuzzer-no-link -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS'
  ninja -C "$fuzz_build" -j "$(count_jobs)" tests/fuzz/fuzz >&2
  PYTHONPATH=$root/tests/support "$python" -B "$root/tests/fuzz/seeds.py" "$fuzz_build/runs"
}

# fuzz TARGET [LIBFUZZER OPTION...]. An input that fails stays in the target's folder, with the log.
fuzz() (
  cd "$fuzz_build/runs/$1" || exit
  export UBSAN_OPTIONS=print_stacktrace=1 LSAN_OPTIONS=suppressions=$root/tests/support/leaks.txt
  if NPU_FUZZ_TARGET=$1 "$fuzz_build/tests/fuzz/fuzz" corpus \
    -timeout=20 -malloc_limit_mb=512 -close_fd_mask=2 -len_control=100 "${@:2}" >log 2>&1; then
    echo "$1: $(grep DONE log)"
  else
    echo "$1 fails; see $PWD: $(grep -E -m 1 -A 12 'ERROR|runtime error' log)"
    exit 1
  fi
)
