// What the Kokkos and Catch2 of newer Debian releases need beyond the C and C++ runtimes of
// Debian 12. scripts/debian-packages compiles this file.

#include <cxxabi.h>

#include <cstdlib>
#include <cstring>
#include <exception>
#include <iostream>  // Including it constructs the standard streams.
#include <vector>

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): the runtimes' names
extern "C" {

// The forms of C23 differ only in that they read the prefix 0b.
long __isoc23_strtol(const char* text, char** end, int base) {
  return std::strtol(text, end, base);
}

unsigned long long __isoc23_strtoull(const char* text, char** end, int base) {
  return std::strtoull(text, end, base);
}

[[noreturn]] void __cxa_call_terminate(void* exception) noexcept {
  if (exception) abi::__cxa_begin_catch(exception);
  std::terminate();
}

// std::ios_base_library_init, which is never called. It marks a library that uses the streams.
void _ZSt21ios_base_library_initv() {}

// std::string::_M_replace_cold, which replaces a part of a string by text from the same string.
void _ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE15_M_replace_coldEPcmPKcmm(
    void* /*self*/, char* at, std::size_t old_size, const char* text, std::size_t new_size,
    std::size_t tail) {
  const std::vector<char> copy(text, text + new_size);
  std::memmove(at + new_size, at + old_size, tail);
  std::copy(copy.begin(), copy.end(), at);
}
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
