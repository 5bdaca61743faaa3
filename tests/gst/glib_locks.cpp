// Shows GLib's locks to ThreadSanitizer, which cannot see their futexes. These definitions stand in
// front of GLib's own, for GStreamer too.
#ifdef __SANITIZE_THREAD__

#include <dlfcn.h>
#include <glib.h>
#include <sanitizer/tsan_interface.h>

namespace {

template <typename Function>
Function* find_in_glib(Function* /*same_type*/, const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

}  // namespace

void g_mutex_lock(GMutex* mutex) {
  static auto* const lock = find_in_glib(g_mutex_lock, __func__);
  lock(mutex);
  __tsan_acquire(mutex);
}

void g_mutex_unlock(GMutex* mutex) {
  static auto* const unlock = find_in_glib(g_mutex_unlock, __func__);
  __tsan_release(mutex);
  unlock(mutex);
}

void g_cond_wait(GCond* condition, GMutex* mutex) {
  static auto* const wait = find_in_glib(g_cond_wait, __func__);
  __tsan_release(mutex);
  wait(condition, mutex);
  __tsan_acquire(mutex);
}

gboolean g_cond_wait_until(GCond* condition, GMutex* mutex, gint64 end) {
  static auto* const wait = find_in_glib(g_cond_wait_until, __func__);
  __tsan_release(mutex);
  const gboolean was_signalled = wait(condition, mutex, end);
  __tsan_acquire(mutex);
  return was_signalled;
}

#endif
