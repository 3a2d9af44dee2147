#include "work.hpp"

extern "C" void work() { round_and_print(); }
