// Checks that the processor has the level of x86-64 that knode's kernels were compiled for.
// This file is compiled for the oldest x86-64. KNODE_LEVEL is 2, 3 or 4.
//
// With KNODE_CHECK_AT_START it is a part of a program, which it ends before any other code of that
// program runs. Without, it is the library that python/knode/_processor.py loads.

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define NEED(level, feature) \
  if (KNODE_LEVEL >= (level) && !__builtin_cpu_supports(feature)) strcat(lacking, ", " feature)

// Returns a message, or null if the processor will do.
const char* knode_processor_complaint(void) {
  static char message[512];
  char lacking[128] = "";
  __builtin_cpu_init();
  // Not all compilers can ask for the other features of these levels, which come with these.
  NEED(2, "ssse3");
  NEED(2, "sse4.1");
  NEED(2, "sse4.2");
  NEED(2, "popcnt");
  NEED(3, "avx");
  NEED(3, "avx2");
  NEED(3, "bmi");
  NEED(3, "bmi2");
  NEED(3, "fma");
  NEED(4, "avx512f");
  NEED(4, "avx512bw");
  NEED(4, "avx512cd");
  NEED(4, "avx512dq");
  NEED(4, "avx512vl");
  if (!*lacking) return NULL;
  snprintf(
      message, sizeof message,
      "this processor is too old for this build of knode, which needs x86-64-v%d: it lacks %s. "
      "Use a newer machine, or build knode from its sources on this one",
      KNODE_LEVEL, lacking + 2);
  return message;
}

#ifdef KNODE_CHECK_AT_START
__attribute__((constructor(101))) static void check_at_start(void) {
  const char* complaint = knode_processor_complaint();
  if (!complaint) return;
  fprintf(stderr, "knode: %s\n", complaint);
  _exit(1);
}
#endif
