#include "harness/enclave/untrusted/enclave.hpp"

#include <sgx_urts.h>

#include <cstdlib>
#include <exception>
#include <iostream>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

#include "enclave_u.h"
#include "harness/enclave/untrusted/sdk_error.hpp"
#include "harness/linux/counters.hpp"
#include "harness/linux/files.hpp"
#include "harness/linux/memory.hpp"
#include "harness/linux/threads.hpp"
#include "harness/platform.hpp"

namespace sgxbench::untrusted {
namespace {

// OCALLs carry no context, but they come on the thread that made the ECALL.
thread_local sgx_enclave_id_t current = 0;
std::mutex ocall_mutex;
std::exception_ptr ocall_refusal;
std::map<sgx_enclave_id_t, std::map<std::uint64_t, std::size_t>> lent_pages;

void enter(sgx_enclave_id_t id, unsigned thread) {
  current = id;
  int admitted = 0;
  const sgx_status_t status = ecall_worker(current, &admitted, thread);
  if (status == SGX_SUCCESS && admitted != 0) return;
  // The other threads spin at a barrier inside, and nothing can call them back.
  std::cerr << "thread " << thread << " did not run in the enclave: "
            << (status == SGX_SUCCESS ? "it was not awaited" : name_of(status)) << '\n';
  std::_Exit(1);
}

}  // namespace

int serve_ocall(const std::function<void()>& work) noexcept {
  try {
    work();
    return 1;
  } catch (...) {
    const std::scoped_lock lock(ocall_mutex);
    if (!ocall_refusal) ocall_refusal = std::current_exception();
    return 0;
  }
}

Enclave::Enclave(std::string image, bool debug, bool growing, std::uint32_t features,
                 const void** feature_data)
    : image_(std::move(image)), debug_(debug), growing_(growing) {
  const std::uint64_t before = platform::ticks();
  const sgx_status_t status = sgx_create_enclave_ex(image_.c_str(), debug ? 1 : 0, nullptr, nullptr,
                                                    &id_, nullptr, features, feature_data);
  const std::uint64_t ticks = platform::ticks() - before;
  seconds_to_create_ = static_cast<double>(ticks) / platform::ticks_per_second();
  if (growing && status == SGX_ERROR_INVALID_METADATA) {
    throw Skipped("there is no EDMM here, so an enclave that grows gives " + name_of(status));
  }
  if (status != SGX_SUCCESS) throw Failed("cannot create the enclave: " + name_of(status));
}

Enclave::~Enclave() {
  sgx_destroy_enclave(id_);
  const std::scoped_lock lock(ocall_mutex);
  for (const auto& [address, bytes] : lent_pages[id_]) {
    os::unmap_pages(reinterpret_cast<void*>(address), bytes);
  }
  lent_pages.erase(id_);
}

sgx_enclave_id_t Enclave::for_this_thread() const { return current = id_; }

void Enclave::conclude(sgx_status_t status) {
  const std::scoped_lock lock(ocall_mutex);
  if (const auto refusal = std::exchange(ocall_refusal, nullptr)) std::rethrow_exception(refusal);
  if (status != SGX_SUCCESS) throw Failed("the call into the enclave failed: " + name_of(status));
}

template <class Ecall>
std::string Enclave::converse(Ecall ecall, const std::string& line) const {
  // A reason may quote the line, and JSON takes up to six bytes for one.
  std::vector<char> reply(16384 + 6 * line.size());
  call(ecall, line.c_str(), reply.data(), reply.size());
  return reply.data();
}

std::unique_ptr<Enclave> Enclave::twin(std::uint32_t features, const void** feature_data) const {
  auto other = std::make_unique<Enclave>(image_, debug_, growing_, features, feature_data);
  const std::string reply = other->start(start_line_);
  if (!reply.starts_with(R"({"status":"ok")"))
    throw Failed("another enclave did not start: " + reply);
  return other;
}

std::string Enclave::start(const std::string& line) {
  start_line_ = line;
  return converse(ecall_start, line);
}

std::string Enclave::request(const std::string& line) const {
  return converse(ecall_request, line);
}

void Enclave::spin(std::uint64_t rounds) const { call(ecall_spin, rounds); }

sgx_report_t Enclave::report(const sgx_target_info_t& target, const sgx_report_data_t& data) const {
  sgx_report_t made{};
  sgx_status_t inside = SGX_SUCCESS;
  const sgx_status_t outside = ecall_report(id_, &inside, &target, &data, &made);
  const sgx_status_t status = outside == SGX_SUCCESS ? inside : outside;
  if (status != SGX_SUCCESS) throw Failed("the enclave made no report: " + name_of(status));
  return made;
}

}  // namespace sgxbench::untrusted

using namespace sgxbench;
using namespace sgxbench::untrusted;

void ocall_refuse(int wrong_answer, const char* reason) {
  serve_ocall([&] {
    if (wrong_answer != 0) throw WrongAnswer(reason);
    throw Failed(reason);
  });
}

int ocall_run_threads(unsigned threads) {
  const sgx_enclave_id_t id = current;
  return serve_ocall(
      [&] { os::run_pinned(threads, [id](unsigned thread) { enter(id, thread); }); });
}

std::uint64_t ocall_map_pages(std::size_t bytes) {
  std::uint64_t address = 0;
  serve_ocall([&] {
    address = reinterpret_cast<std::uint64_t>(os::map_pages(bytes));
    const std::scoped_lock lock(ocall_mutex);
    lent_pages[current][address] = bytes;
  });
  return address;
}

void ocall_unmap_pages(std::uint64_t address, std::size_t bytes) {
  const std::scoped_lock lock(ocall_mutex);
  if (lent_pages[current].erase(address) != 0)
    os::unmap_pages(reinterpret_cast<void*>(address), bytes);
}

int ocall_file_bytes(const char* path, std::uint64_t* bytes) {
  return serve_ocall([&] { *bytes = os::file_bytes(path); });
}

int ocall_read_file(const char* path, std::uint64_t offset, void* into, std::size_t bytes) {
  return serve_ocall([&] { os::read_file(path, offset, {static_cast<std::byte*>(into), bytes}); });
}

void ocall_open_counters() { os::open_counters(); }
void ocall_start_counters() { os::start_counters(); }
void ocall_close_counters() { os::close_counters(); }

int ocall_stop_counters(counter_reading* counts, std::size_t events) {
  return serve_ocall([&] {
    const Counts found = os::stop_counters();
    for (std::size_t i = 0; i < events; ++i) {
      const Count& count = found.at(counter_names.at(i));
      counts[i] = {count.value, {}};
      count.gap.copy(counts[i].gap, sizeof counts[i].gap);
    }
  });
}
