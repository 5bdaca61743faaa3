#include "compiler/cli/command_line.h"
#include "compiler/cli/commands.h"

int main(int count, char** words) {
  npu::cli::Console console;
  try {
    return npu::cli::run_command_line(count, words, console);
  } catch (const npu::Error& error) {
    console.fail(error);
  } catch (const std::bad_alloc&) {
    console.fail({"out of memory", "Try fewer --jobs, or a smaller input."});
  } catch (const std::exception& error) {
    console.fail({error.what(),
                  "This is a fault in gst-npu. Please report it, with the command and the model."});
  }
  return npu::cli::kFailed;
}
