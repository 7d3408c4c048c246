#include "formats/layout.hpp"

#include <sodium.h>
#include <xxhash.h>

#include <initializer_list>
#include <system_error>

namespace halfdone::layout {
namespace {

void start_sodium() {
  static const bool started = sodium_init() >= 0;
  if (!started) {
    throw std::system_error(std::make_error_code(std::errc::io_error), "cannot start libsodium");
  }
}

Seal keyed_hash(const SealKey& key, std::initializer_list<Bytes> parts) {
  start_sodium();
  Seal seal{};
  crypto_generichash_blake2b_state state;
  crypto_generichash_blake2b_init(&state, key.data(), key.size(), seal.size());
  for (const Bytes part : parts) {
    crypto_generichash_blake2b_update(&state, part.data(), part.size());
  }
  crypto_generichash_blake2b_final(&state, seal.data(), seal.size());
  return seal;
}

}  // namespace

std::uint64_t checksum(Bytes bytes, std::uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

FileHeader new_file_header(const SealKey& key) {
  start_sodium();
  FileHeader header{.magic = kMagic, .version = kFormatVersion};
  randombytes_buf(header.salt.data(), header.salt.size());
  header.seal = file_seal(key, header);
  header.checksum = record_checksum(header);
  return header;
}

Seal file_seal(const SealKey& key, const FileHeader& header) {
  return keyed_hash(key, {bytes_of(header).first(offsetof(FileHeader, seal))});
}

Seal chunk_seal(const SealKey& key, const Seal& previous, const ChunkHeader& header, Bytes body) {
  return keyed_hash(key, {previous, bytes_of(header).first(offsetof(ChunkHeader, seal)), body});
}

bool same_seal(const Seal& left, const Seal& right) {
  return crypto_verify_16(left.data(), right.data()) == 0;
}

}  // namespace halfdone::layout
