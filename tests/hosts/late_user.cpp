// Uses the library in main, and again after the library's own statics would have been destroyed. It is built as C++17.
#include "work.hpp"

namespace {

struct Late {
  ~Late() { round_and_print(); }
} late;

}  // namespace

int main() { round_and_print(); }
