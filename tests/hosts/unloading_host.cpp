// Loads a plug-in that uses the library, calls it and unloads it, three times over. It does not link the library
// itself.
#include <dlfcn.h>

#include <chrono>
#include <thread>

int main(int /*argc*/, char** argv) {
  for (int round = 0; round < 3; ++round) {
    void* plug_in = dlopen(argv[1], RTLD_NOW);
    if (plug_in == nullptr) return 1;
    reinterpret_cast<void (*)()>(dlsym(plug_in, "work"))();
    dlclose(plug_in);
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
}
