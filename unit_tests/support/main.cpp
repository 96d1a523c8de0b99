#include <knode/core/runtime.hpp>

#include <catch2/catch_session.hpp>

int main(int argc, char** argv) {
  const knode::Runtime runtime(argc, argv);
  return Catch::Session().run(argc, argv);
}
