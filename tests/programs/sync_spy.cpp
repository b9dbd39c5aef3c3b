// Preloaded into vpipe, it appends a word to $VPIPE_SYNC_LOG for each sync and each rename.

#include <dlfcn.h>
#include <sys/stat.h>

#include <cstdlib>
#include <fstream>

namespace {

void log_call(const char* word) {
  if (const char* path = std::getenv("VPIPE_SYNC_LOG")) std::ofstream(path, std::ios::app) << word << '\n';
}

}  // namespace

// The labels give them the C library's names without declaring its functions again.
int spy_on_fsync(int descriptor) __asm__("fsync") __attribute__((visibility("default")));
int spy_on_rename(const char* from, const char* to) __asm__("rename") __attribute__((visibility("default")));

int spy_on_fsync(int descriptor) {
  struct stat status {};
  log_call(fstat(descriptor, &status) == 0 && S_ISDIR(status.st_mode) ? "folder" : "file");
  return reinterpret_cast<int (*)(int)>(dlsym(RTLD_NEXT, "fsync"))(descriptor);
}

int spy_on_rename(const char* from, const char* to) {
  log_call("rename");
  return reinterpret_cast<int (*)(const char*, const char*)>(dlsym(RTLD_NEXT, "rename"))(from, to);
}
