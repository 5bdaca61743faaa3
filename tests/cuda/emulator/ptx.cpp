#include "tests/cuda/emulator/ptx.h"

#include <algorithm>
#include <map>

#include "tests/cuda/emulator/operations.h"

namespace npu::emulator {
namespace {

using Words = std::vector<std::string>;

Words split_at(std::string_view text, std::string_view separators) {
  Words words;
  for (std::size_t start = 0; (start = text.find_first_not_of(separators, start)) < text.size();) {
    const std::size_t end = std::min(text.find_first_of(separators, start), text.size());
    words.emplace_back(text.substr(start, end - start));
    start = end;
  }
  return words;
}

constexpr std::string_view kPunctuation = " \t\r\n,{}";

class KernelParser {
 public:
  explicit KernelParser(const std::string& name) : kernel_{.name = name} {
    kernel_.initial.resize(kFixedRegisters);
  }

  Kernel parse(std::string_view ptx) {
    const std::size_t start = ptx.find(".entry " + kernel_.name + "(");
    if (start == std::string_view::npos) return {};
    for (const std::string& line : split_at(ptx.substr(0, ptx.find(".entry")), "\n")) {
      if (line.starts_with(".shared")) add_statement(line.substr(0, line.find(';')));
    }
    const std::size_t open = ptx.find('(', start) + 1;
    for (const std::string& each : split_at(ptx.substr(open, ptx.find(')', open) - open), ",")) {
      const std::size_t offset = declare(split_at(each, " \t\r\n[]"), parameter_bytes_);
      kernel_.parameters.push_back({offset, parameter_bytes_ - offset});
    }
    const std::size_t body = ptx.find('{', open);
    const std::size_t end = std::min(ptx.find(".visible", body), ptx.size());
    std::string code;
    for (const std::string& line : split_at(ptx.substr(body, end - body), "\n"))
      code += line.substr(0, line.find("//")) + '\n';
    for (const std::string& statement : split_at(code, ";")) add_statement(statement);
    for (const auto& [index, label] : branches_)
      kernel_.instructions[index].offset = labels_.at(label);
    return std::move(kernel_);
  }

 private:
  int add_register(std::uint64_t value) {
    kernel_.initial.push_back(value);
    return static_cast<int>(kernel_.initial.size()) - 1;
  }

  /// As ".shared .align 8 .b8 name 1024". Returns its place in the space, which it grows.
  std::size_t declare(const Words& words, std::size_t& space_bytes) {
    if (words.size() != 6 || words[3] != ".b8") throw Fault("a declaration is not of bytes");
    const std::size_t alignment = std::stoul(words[2]);
    const std::size_t offset = (space_bytes + alignment - 1) / alignment * alignment;
    space_bytes = offset + std::stoul(words[5]);
    registers_[words[4]] = add_register(offset);
    return offset;
  }

  int operand(const std::string& word) {
    if (const auto found = registers_.find(word); found != registers_.end()) return found->second;
    std::uint64_t value = 0xCDCDCDCDCDCDCDCD;
    if (word.starts_with("0f") || word.starts_with("0d")) {
      value = std::stoull(word.substr(2), nullptr, 16);
    } else if (word[0] == '-' || std::isdigit(word[0]) != 0) {
      value = std::stoull(word, nullptr, 0);
    } else if (word.find('.') != std::string::npos || word[0] == '_') {
      throw Fault("the emulator does not know the operand " + word);
    }
    return registers_[word] = add_register(value);
  }

  void add_statement(const std::string& text) {
    Words words = split_at(text, kPunctuation);
    for (; !words.empty() && words[0].ends_with(':'); words.erase(words.begin()))
      labels_[words[0].substr(0, words[0].size() - 1)] = std::ssize(kernel_.instructions);
    if (words.empty() || words[0] == ".reg" || words[0] == ".pragma") return;
    if (words[0] == ".shared") {
      declare(split_at(text, " \t\r\n[]"), kernel_.shared_bytes);
      return;
    }
    Instruction instruction;
    if (words[0][0] == '@') {
      instruction.negates_guard = words[0][1] == '!';
      instruction.guard = operand(words[0].substr(instruction.negates_guard ? 2 : 1));
      words.erase(words.begin());
    }
    const Words parts = split_at(words[0], ".");
    if (parts[0] == "bra") {
      branches_.emplace_back(kernel_.instructions.size(), words[1]);
    } else {
      add_operands(words, instruction);
    }
    // Braces in a mov join registers, or part one.
    const std::size_t brace = text.find('{', text.find(words[0]));
    const char* shape = brace == std::string::npos ? "" : brace < text.find(',') ? "part" : "join";
    classify(parts, shape, instruction);
    kernel_.instructions.push_back(instruction);
    kernel_.texts.push_back(text.substr(text.find(words[0])));
  }

  void add_operands(const Words& words, Instruction& instruction) {
    std::size_t count = 0;
    for (std::size_t i = 1; i < words.size(); ++i) {
      if (words[i][0] != '[') {
        instruction.operands.at(count++) = operand(words[i]);
        continue;
      }
      const Words sum = split_at(words[i], "[+]");
      instruction.address = operand(sum[0]);
      instruction.offset = sum.size() > 1 ? std::stoll(sum[1]) : 0;
    }
  }

  static void classify(const Words& parts, const std::string& shape, Instruction& instruction) {
    using Kind = Instruction::Kind;
    using Space = Instruction::Space;
    const auto has = [&](const char* part) { return std::ranges::count(parts, part) > 0; };
    const std::string& name = parts[0];
    if (name == "bra" || name == "ret" || (name == "bar" && has("sync"))) {
      instruction.kind = name == "bra"   ? Kind::kBranch
                         : name == "ret" ? Kind::kReturn
                                         : Kind::kBarrier;
    } else if (name == "mma" && has("m16n8k32") && !has("satfinite") && parts.at(8) == "s8") {
      instruction.kind = Kind::kMultiply;
      instruction.is_signed = parts[7] == "s8";
    } else if ((name == "ld" || name == "st" || (name == "atom" && has("add"))) && !has("local") &&
               !has("const")) {
      instruction.kind = name == "ld"   ? Kind::kLoad
                         : name == "st" ? Kind::kStore
                                        : Kind::kAtomicAdd;
      instruction.space = has("param")    ? Space::kParameters
                          : has("shared") ? Space::kShared
                                          : Space::kGlobal;
      instruction.is_signed = parts.back()[0] == 's';
      instruction.bytes = std::stoi(parts.back().substr(1)) / 8;
      instruction.elements = has("v4") ? 4 : has("v2") ? 2 : 1;
    } else {
      Words form = parts;
      if (!shape.empty()) form[0] = shape;
      instruction.compute = find_operation(form);
    }
  }

  Kernel kernel_;
  std::size_t parameter_bytes_ = 0;
  std::map<std::string, int> registers_ = {
      {"%tid.x", kThread}, {"%ctaid.x", kBlockX}, {"%ctaid.y", kBlockY}, {"%ctaid.z", kBlockZ}};
  std::map<std::string, std::int64_t> labels_;
  std::vector<std::pair<std::size_t, std::string>> branches_;
};

}  // namespace

Kernel parse_kernel(std::string_view ptx, const std::string& name) {
  return KernelParser(name).parse(ptx);
}

}  // namespace npu::emulator
