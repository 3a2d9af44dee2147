// Remembering things that are slow to make, safely among threads.
#pragma once

#include <atomic>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <unordered_map>

namespace anydnn::impl {

// A value that the first caller makes while the others wait. If making it throws, the next caller tries again.
template <class T>
class Once {
 public:
  template <class Make>
  const T& get(Make make) const {
    if (!ready_.load(std::memory_order_acquire)) {
      const std::lock_guard lock(mutex_);
      if (!ready_.load(std::memory_order_relaxed)) value_ = make();
      ready_.store(true, std::memory_order_release);
    }
    return value_;
  }
  bool is_made() const { return ready_.load(std::memory_order_acquire); }

 private:
  mutable std::mutex mutex_;
  mutable std::atomic<bool> ready_ = false;
  mutable T value_{};
};

// Keeps the most recently used values. Each is made once, outside the cache's lock.
template <class Key, class Value, class Hash = std::hash<Key>>
class LruCache {
 public:
  template <class Make>
  Value get(const Key& key, size_t capacity, Make make) {
    std::shared_ptr<Once<Value>> value;
    Entries evicted;  // They are destroyed after the lock is released.
    {
      const std::lock_guard lock(mutex_);
      if (const auto found = index_.find(key); found != index_.end()) {
        entries_.splice(entries_.begin(), entries_, found->second);
      } else {
        Entries fresh{{key, std::make_shared<Once<Value>>()}};
        index_.emplace(key, fresh.begin());
        entries_.splice(entries_.begin(), fresh);  // This comes last, because it cannot fail.
      }
      value = entries_.front().second;
      while (entries_.size() > capacity) {
        index_.erase(entries_.back().first);
        evicted.splice(evicted.begin(), entries_, std::prev(entries_.end()));
      }
    }
    return value->get(make);
  }

  void clear() {
    Entries evicted;
    const std::lock_guard lock(mutex_);
    index_.clear();
    evicted.swap(entries_);
  }

  size_t size() const {
    const std::lock_guard lock(mutex_);
    return entries_.size();
  }

 private:
  using Entries = std::list<std::pair<Key, std::shared_ptr<Once<Value>>>>;
  mutable std::mutex mutex_;
  Entries entries_;  // The most recently used comes first.
  std::unordered_map<Key, typename Entries::iterator, Hash> index_;
};

}  // namespace anydnn::impl
