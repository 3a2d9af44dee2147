#include "common/c_api/handles.hpp"

#include <array>
#include <map>
#include <mutex>

namespace anydnn {
namespace impl::c_api {
namespace {

// It is an array, so that recording a lack of memory needs none.
thread_local std::array<char, 4096> last_error{};

class HandleTable {
 public:
  struct Entry {
    std::weak_ptr<const void> object;
    std::shared_ptr<const void> owner;  // It is null if the handle is only borrowed.
    std::map<std::string, std::shared_ptr<void>> attachments;
  };

  void add(const std::shared_ptr<const void>& object, std::string_view kind) {
    const std::lock_guard lock(mutex_);
    if (entries_.size() >= 2 * size_after_sweep_ + 64) {
      std::erase_if(entries_, [](const auto& each) { return each.second.object.expired(); });
      size_after_sweep_ = entries_.size();
    }
    Entry& entry = entries_[{object.get(), std::string(kind)}];
    if (entry.object.expired()) entry = {object, nullptr, {}};  // A new object may have the address of an old one.
  }

  // Calls visit(the entry, its object) under the lock. The object is returned, so that it cannot end before that is
  // released.
  template <class Visit>
  std::shared_ptr<const void> visit(const void* handle, std::string_view kind, Visit visit_entry) {
    std::shared_ptr<const void> object;
    const std::lock_guard lock(mutex_);
    const auto found = entries_.find({handle, std::string(kind)});
    if (found != entries_.end()) object = found->second.object.lock();
    require(object != nullptr, "the {} is no handle of that kind, or has been destroyed", kind);
    visit_entry(found->second, object);
    return object;
  }

 private:
  std::mutex mutex_;
  std::map<std::pair<const void*, std::string>, Entry> entries_;
  size_t size_after_sweep_ = 0;
};

HandleTable& table() {
  static Immortal<HandleTable> one;
  return *one;
}

}  // namespace

anydnn_status_t record_failure() noexcept {
  const auto record = [](anydnn_status_t code, const char* message) {
    std::snprintf(last_error.data(), last_error.size(), "%s", message);
    return code;
  };
  try {
    throw;
  } catch (const error& failure) {
    return record(failure.status, failure.what());
  } catch (const std::bad_alloc&) {
    return record(anydnn_out_of_memory, "the host is out of memory");
  } catch (const std::exception& failure) {
    return record(anydnn_runtime_error, failure.what());
  }
}

void own(const void* handle, const char* kind) {
  table().visit(handle, kind, [](HandleTable::Entry& entry, const auto& object) { entry.owner = object; });
}

void disown(const void* handle, const char* kind) {
  if (handle == nullptr) return;
  table().visit(handle, kind, [&](HandleTable::Entry& entry, const auto& /*object*/) {
    require(entry.owner != nullptr, "the {} is borrowed, or has been destroyed already", kind);
    entry.owner = nullptr;
  });
}

std::shared_ptr<void> attachment(const void* handle, const char* kind, const std::string& key,
                                 const std::function<std::shared_ptr<void>()>& make) {
  std::shared_ptr<void> value = make();
  table().visit(handle, kind, [&](HandleTable::Entry& entry, const auto& /*object*/) {
    value = entry.attachments.try_emplace(key, value).first->second;
  });
  return value;
}

}  // namespace impl::c_api

void* detail::lend_object(const std::shared_ptr<const void>& object, const char* kind) {
  if (object) impl::guarded([&] { impl::c_api::table().add(object, kind); });
  return const_cast<void*>(object.get());
}

std::shared_ptr<void> detail::find_object(const void* handle, const char* kind, bool weak) {
  if (handle == nullptr) return nullptr;
  return std::const_pointer_cast<void>(
      impl::c_api::table().visit(handle, kind, [&](auto& entry, const auto& /*object*/) {
        if (!weak) entry.owner = nullptr;
      }));
}

}  // namespace anydnn

const char* anydnn_last_error() { return anydnn::impl::c_api::last_error.data(); }
