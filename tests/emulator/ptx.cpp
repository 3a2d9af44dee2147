#include "emulator/ptx.hpp"

#include <algorithm>
#include <cstring>
#include <optional>

namespace emulator {
namespace {

bool is_in_word(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || std::strchr("_$%.", c) != nullptr;
}

// A token is a word, which may have dots and double colons, or one other character.
std::vector<std::string_view> tokens_of(std::string_view text) {
  std::vector<std::string_view> tokens;
  for (size_t at = 0; at < text.size();) {
    size_t end = at;
    while (end < text.size() && (is_in_word(text[end]) || text.substr(end, 2) == "::")) end += text[end] == ':' ? 2 : 1;
    if (text.substr(at, 2) == "//") {
      end = std::min(text.find('\n', at), text.size());
    } else {
      end = std::max(end, at + 1);
      if (std::isspace(static_cast<unsigned char>(text[at])) == 0) tokens.push_back(text.substr(at, end - at));
    }
    at = end;
  }
  return tokens;
}

std::optional<Type> type_named(std::string word) {
  static const std::map<std::string, Type> kReals{{"f32", {Type::f32, 32}},  {"tf32", {Type::tf32, 32}},
                                                  {"f16", {Type::f16, 16}},  {"bf16", {Type::bf16, 16}},
                                                  {"e4m3", {Type::e4m3, 8}}, {"e5m2", {Type::e5m2, 8}}};
  if (word == "pred") return Type{Type::unsigned_integer, 1};
  if (word == "f64") throw Fault("the emulator has no f64");
  const int count = word.ends_with("x2") ? 2 : 1;
  if (count == 2) word.resize(word.size() - 2);
  if (const auto real = kReals.find(word); real != kReals.end())
    return Type{real->second.kind, real->second.bits, count};
  if (word.size() < 2 || std::strchr("bus", word[0]) == nullptr || std::isdigit(word[1]) == 0) return std::nullopt;
  return Type{word[0] == 's' ? Type::signed_integer : Type::unsigned_integer, std::stoi(word.substr(1))};
}

class Parser {
 public:
  explicit Parser(std::string_view text) : tokens_(tokens_of(text)) {}

  Module parse_module() {
    while (at_ < tokens_.size()) {
      const std::string_view token = take();
      if (token == ".target") module_.arch = std::stoi(std::string(take().substr(3)));
      if (token == ".shared") dynamic_shared_.push_back(declaration().name);
      if (token == ".global" || token == ".const") parse_table();
      if (token == ".entry") parse_kernel();
      if (token == ".func") throw Fault("the emulator has no calls");
    }
    return std::move(module_);
  }

 private:
  struct Declaration {
    std::string_view name;
    size_t alignment = 1, bytes = 1, element_bytes = 1;
  };
  // Inline assembly has its own names for registers and labels, between braces.
  struct Scope {
    std::map<std::string_view, int> registers, labels;
    std::vector<std::pair<size_t, std::string_view>> branches;
  };

  std::string_view take() { return tokens_.at(at_++); }
  bool accept(std::string_view token) {
    const bool matches = at_ < tokens_.size() && tokens_[at_] == token;
    at_ += matches ? 1 : 0;
    return matches;
  }

  uint64_t number() {
    if (accept("-")) return -number();
    if (accept("~")) return ~number();
    const std::string word(take());
    return word.starts_with("0f") || word.starts_with("0F") ? std::stoull(word.substr(2), nullptr, 16)
                                                            : std::stoull(word, nullptr, 0);
  }

  Declaration declaration() {
    Declaration d;
    while ((d.name = take()).starts_with('.')) {
      if (d.name == ".align") {
        const uint64_t alignment = number();
        if (d.element_bytes == 1) d.alignment = alignment;  // After a pointer's type, it describes what is pointed to.
      } else if (const auto type = type_named(std::string(d.name.substr(1)))) {
        d.bytes = d.element_bytes = type->bytes();
        d.alignment = std::max(d.alignment, d.bytes);
      }
    }
    if (accept("[") && !accept("]")) d.bytes *= number(), take();
    return d;
  }

  void parse_table() {
    const Declaration d = declaration();
    std::vector<std::byte>& table = module_.tables.emplace_back(d.bytes);
    addresses_[d.name] = reinterpret_cast<uint64_t>(table.data());
    if (!accept("=")) return;
    accept("{");
    size_t filled = 0;
    do {
      const uint64_t value = number();
      std::memcpy(&table.at(filled), &value, d.element_bytes);
      filled += d.element_bytes;
    } while (accept(","));
  }

  // Gives a variable its address in a space of which `used` bytes are taken.
  Kernel::Parameter place(size_t& used) {
    const Declaration d = declaration();
    addresses_[d.name] = aligned(used, d.alignment);
    used = addresses_[d.name] + d.bytes;
    return {addresses_[d.name], d.bytes};
  }

  void parse_kernel() {
    kernel_ = &module_.kernels[std::string(take())];
    for (size_t used = 0; !accept("{");) {
      const std::string_view token = take();
      if (token == ".param") kernel_->parameters.push_back(place(used));
      if (token == ".maxntid") kernel_->most_threads = static_cast<int>(number());
    }
    scopes_.emplace_back().registers = {{"%tid.x", kThreadId},      {"%ntid.x", kBlockThreads}, {"%ctaid.x", kBlockId},
                                        {"%nctaid.x", kGridBlocks}, {"%laneid", kLaneId},       {"_", kSink}};
    while (!scopes_.empty()) parse_statement();
  }

  void parse_statement() {
    if (accept(";")) return;
    if (accept("{")) {
      scopes_.emplace_back();
    } else if (accept("}")) {
      close_scope();
    } else if (accept(".local")) {
      place(kernel_->local_bytes);
    } else if (accept(".shared")) {
      place(kernel_->static_shared_end);
    } else if (tokens_.at(at_).starts_with('.')) {
      const bool declares = take().starts_with(".reg");
      while (!accept(";")) {
        // Numbered registers, as in %r<100>, are added when they are first used.
        const std::string_view name = take();
        if (declares && is_in_word(name[0]) && name[0] != '.' && std::isdigit(name[0]) == 0)
          scopes_.back().registers[name] = kernel_->registers++;
      }
    } else if (tokens_.at(at_ + 1) == ":") {
      scopes_.back().labels[take()] = static_cast<int>(kernel_->instructions.size());
      take();
    } else {
      parse_instruction();
    }
  }

  void close_scope() {
    const Scope scope = std::move(scopes_.back());
    scopes_.pop_back();
    for (const auto& [index, label] : scope.branches) kernel_->instructions[index].target = scope.labels.at(label);
  }

  void parse_instruction() {
    Instruction& instruction = kernel_->instructions.emplace_back();
    if (accept("@")) {
      instruction.is_guard_negated = accept("!");
      instruction.guard = value();
    }
    instruction.text = take();
    for (size_t start = 0, end = 0; end != std::string::npos; start = end + 1) {
      end = instruction.text.find('.', start);
      instruction.words.push_back(instruction.text.substr(start, end - start));
      if (const auto type = type_named(instruction.words.back())) instruction.types.push_back(*type);
    }
    if (instruction.name() == "bra") scopes_.back().branches.emplace_back(kernel_->instructions.size() - 1, take());
    while (!accept(";")) {
      instruction.operands.push_back(operand());
      accept(",");
    }
  }

  Operand operand() {
    Operand result;
    int depth = 0;
    do {
      while (accept("[") || accept("{")) ++depth;
      result.registers.push_back(value());
      if (accept("+")) result.offset = static_cast<int64_t>(number());
      while (depth > 0 && (accept("]") || accept("}"))) --depth;
    } while (accept("|") || (depth > 0 && accept(",")));
    return result;
  }

  int value() {
    const std::string_view name = tokens_.at(at_);
    if (std::isdigit(name[0]) != 0 || name == "-" || name == "~") return constant(number());
    take();
    for (auto scope = scopes_.rbegin(); scope != scopes_.rend(); ++scope) {
      if (const auto found = scope->registers.find(name); found != scope->registers.end()) return found->second;
    }
    if (addresses_.contains(name)) return constant(addresses_[name]);
    if (std::ranges::count(dynamic_shared_, name) > 0)
      return constant(aligned(kernel_->static_shared_end, kDynamicSharedAlignment));
    if (name[0] != '%' || std::isdigit(name.back()) == 0)
      throw Fault("the emulator does not know " + std::string(name));
    return scopes_.front().registers[name] = kernel_->registers++;
  }

  int constant(uint64_t value) {
    const auto [found, is_new] = kernel_->constants.emplace(value, kernel_->registers);
    kernel_->registers += is_new ? 1 : 0;
    return found->second;
  }

  std::vector<std::string_view> tokens_;
  size_t at_ = 0;
  Module module_;
  Kernel* kernel_ = nullptr;
  std::vector<Scope> scopes_;
  std::map<std::string_view, uint64_t> addresses_;
  std::vector<std::string_view> dynamic_shared_;
};

}  // namespace

bool Instruction::has(std::string_view word) const { return std::ranges::count(words, word) > 0; }

Module parse(std::string_view ptx) { return Parser(ptx).parse_module(); }

}  // namespace emulator
