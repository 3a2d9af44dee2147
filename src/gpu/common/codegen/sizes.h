// Division by a size that is a launch argument. A GPU has no instruction for it, so the host prepares a multiplier.
#pragma once

typedef struct {
  uindex_t value, multiplier, shift;
} Divisor;

// The result is exact for every number that index_t can hold.
FUNC uindex_t quotient(uindex_t number, Divisor divisor) {
  return (high_product(number, divisor.multiplier) + number) >> divisor.shift;
}

FUNC uindex_t modulo(uindex_t number, Divisor divisor) { return number - quotient(number, divisor) * divisor.value; }

// Divides the number in place, and returns the remainder.
FUNC uindex_t take_digit(uindex_t* number, Divisor base) {
  const uindex_t whole = *number;
  *number = quotient(whole, base);
  return whole - *number * base.value;
}
