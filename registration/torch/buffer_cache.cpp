#include "registration/torch/buffer_cache.h"

#include <c10/core/CPUAllocator.h>
#include <c10/core/impl/alloc_cpu.h>
#include <pthread.h>
#include <sys/mman.h>

#include <atomic>
#include <bit>
#include <mutex>
#include <unordered_map>

namespace lanewise::torch_adapter {
namespace caching {
namespace {

// malloc keeps smaller blocks by itself.
constexpr size_t kLeastBytes = size_t{128} << 10;

struct Block {
  void* data;
  size_t bytes;
};

class Cache {
 public:
  // Never destroyed, since a tensor may be freed after main has ended.
  static Cache& instance() {
    static Cache& cache = *new Cache;
    return cache;
  }

  bool takes(size_t bytes) const {
    return bytes >= kLeastBytes && bytes <= limit_.load(std::memory_order_relaxed);
  }

  void* take(size_t bytes) {
    std::unique_lock lock(mutex_);
    // The one that was freed last is the likeliest to be in the processor's cache.
    const auto found = std::find_if(idle_.rbegin(), idle_.rend(), [=](const Block& block) {
      return block.bytes >= bytes && block.bytes - bytes <= bytes / 4;
    });
    Block block{};
    if (found != idle_.rend()) {
      block = *found;
      idle_.erase(std::next(found).base());
      idle_bytes_ -= block.bytes;
      ++hits_;
    } else {
      ++misses_;
      lock.unlock();
      // With some room, so that sizes which vary a little share their blocks.
      const size_t unit = std::bit_floor(bytes) / 16;
      block.bytes = (bytes + unit - 1) / unit * unit;
      block.data = c10::alloc_cpu(block.bytes);
      ask_for_huge_pages(block.data, block.bytes);
      lock.lock();
    }
    in_use_[block.data] = block.bytes;
    return block.data;
  }

  void give_back(void* data) {
    const std::lock_guard lock(mutex_);
    const auto entry = in_use_.extract(data);
    if (entry.empty()) return c10::free_cpu(data);
    idle_.push_back({data, entry.mapped()});
    idle_bytes_ += entry.mapped();
    shrink_to(limit_);
  }

  void empty() {
    const std::lock_guard lock(mutex_);
    in_use_.clear();
    shrink_to(0);
  }

  void set_limit(size_t bytes) {
    const std::lock_guard lock(mutex_);
    shrink_to(limit_ = bytes);
  }

  CacheInfo info() {
    const std::lock_guard lock(mutex_);
    return {limit_, idle_bytes_, serves_all_ops, hits_, misses_};
  }

  std::atomic<bool> serves_all_ops = false;

 private:
  Cache() {
    const char* mebibytes = std::getenv("LANEWISE_CACHE_MIB");
    limit_ = (mebibytes != nullptr ? std::strtoull(mebibytes, nullptr, 10) : 128) << 20;
    const auto unlock = [] { instance().mutex_.unlock(); };
    pthread_atfork([] { instance().mutex_.lock(); }, unlock, unlock);
  }

  void shrink_to(size_t bytes) {
    auto end = idle_.begin();
    for (; idle_bytes_ > bytes; idle_bytes_ -= end++->bytes) c10::free_cpu(end->data);
    idle_.erase(idle_.begin(), end);
  }

  std::mutex mutex_;
  std::atomic<size_t> limit_;
  std::vector<Block> idle_;  // The oldest first.
  std::unordered_map<void*, size_t> in_use_;
  size_t idle_bytes_ = 0;
  uint64_t hits_ = 0, misses_ = 0;
};

// Its pointers are their own contexts, as a lazy clone and oneDNN require. Its deleter also takes
// those of torch's default allocator, which it may have replaced since they were made.
class CachingAllocator final : public c10::Allocator {
 public:
  explicit CachingAllocator(bool is_for_results) : is_for_results_(is_for_results) {}

  c10::DataPtr allocate(size_t bytes) override {
    Cache& cache = Cache::instance();
    if (!(is_for_results_ || cache.serves_all_ops) || !cache.takes(bytes)) {
      c10::DataPtr data = c10::GetDefaultCPUAllocator()->allocate(bytes);
      if (is_for_results_) ask_for_huge_pages(data.get(), bytes);
      return data;
    }
    void* data = cache.take(bytes);
    c10::profiledCPUMemoryReporter().New(data, bytes);
    return {data, data, release, at::kCPU};
  }

  c10::DeleterFnPtr raw_deleter() const override { return release; }

  void copy_data(void* to, const void* from, size_t bytes) const override {
    default_copy_data(to, from, bytes);
  }

 private:
  static void release(void* data) {
    c10::profiledCPUMemoryReporter().Delete(data);
    Cache::instance().give_back(data);
  }

  bool is_for_results_;
};

c10::Allocator* const for_results = new CachingAllocator(true);
c10::Allocator* const for_all_ops = new CachingAllocator(false);

}  // namespace
}  // namespace caching

// A program that has given torch an allocator of its own keeps that.
c10::Allocator* result_allocator() {
  c10::Allocator* current = c10::GetCPUAllocator();
  const bool is_torchs =
      current == c10::GetDefaultCPUAllocator() || current == caching::for_all_ops;
  return is_torchs ? caching::for_results : current;
}

void ask_for_huge_pages([[maybe_unused]] void* data, [[maybe_unused]] size_t bytes) {
#ifdef MADV_HUGEPAGE
  constexpr size_t kHugePage = size_t{2} << 20;
  if (bytes < 2 * kHugePage) return;
  const size_t skipped = -reinterpret_cast<uintptr_t>(data) % kHugePage;
  madvise(static_cast<char*>(data) + skipped, (bytes - skipped) / kHugePage * kHugePage,
          MADV_HUGEPAGE);
#endif
}

CacheInfo cache_info() { return caching::Cache::instance().info(); }

// Once it is torch's allocator it stays, since oneDNN frees through whichever is current.
void configure_cache(size_t limit, bool serves_all_ops) {
  caching::Cache::instance().set_limit(limit);
  caching::Cache::instance().serves_all_ops = serves_all_ops;
  if (serves_all_ops && result_allocator() == caching::for_results)
    c10::SetCPUAllocator(caching::for_all_ops);
}

void empty_cache() { caching::Cache::instance().empty(); }

}  // namespace lanewise::torch_adapter
