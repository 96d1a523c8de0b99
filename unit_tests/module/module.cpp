// knode inside a shared library, as in an extension of Python.

#include <knode/core/runtime.hpp>
#include <knode/inference/fit.hpp>
#include <knode/io/job.hpp>
#include <knode/nodes.hpp>

extern "C" double first_fitted_value(char* file) {
  int argc = 1;
  char* argv[] = {file, nullptr};
  const knode::Runtime runtime(argc, argv);
  const knode::io::Job job(file, knode::builtin_ops());
  return knode::fit(job.graph()).values.front();
}
