#include "fuzz/targets.hpp"
#include "keyhole/bench/modes/mix.hpp"
#include "keyhole/client/core/mount_options.hpp"
#include "keyhole/client/net/address_list.hpp"
#include "keyhole/client/net/rpcbind.hpp"
#include "keyhole/client/url.hpp"
#include "keyhole/rpcrdma/diagnostics/redaction.hpp"
#include "keyhole/rpcrdma/text/escape.hpp"
#include "keyhole/server/exports/parser.hpp"

namespace keyhole::test::fuzz {
namespace {

std::string_view as_text(xdr::Bytes input) {
  return {reinterpret_cast<const char*>(input.data()), input.size()};
}

template <class Parse>
void try_to(const Parse& parse) {
  try {
    parse();
  } catch (const std::system_error& failure) {
    require(failure.code() == Errc::invalid_url || failure.code() == Errc::invalid_option,
            "a refusal says that the input is invalid");
  }
}

}  // namespace

void url(xdr::Bytes input) {
  require(io::printable(as_text(input)).find_first_of("\n\r\033") == std::string::npos,
          "what is printed cannot drive a terminal");
  try_to([&] {
    const Url parsed = Url::parse(as_text(input));
    const std::string path = parsed.path + "/";
    require(!parsed.host.empty() && path.starts_with('/') && path.find("/../") == std::string::npos,
            "a path is absolute, and does not go up");
    require(path.find('\0') == std::string::npos, "a path has no NUL");
    require(Url::parse("nfs://host" + io::percent_encoded(parsed.path)).path == parsed.path,
            "a path can be written as a URL");
    client::MountOptions::of(parsed.options);
  });
  try_to([&] {
    const std::vector<io::Address> all = client::parse_remote_addresses(as_text(input));
    std::string again;
    for (const io::Address& address : all) again += address.bare_host() + "~";
    require(all.size() <= client::most_addresses &&
                client::parse_local_addresses(again).size() == all.size(),
            "a list of addresses is bounded, and can be written as it was read");
  });
}

void universal_address(xdr::Bytes input) {
  const std::optional<std::uint16_t> port = client::rpcbind::port_of(as_text(input));
  const std::string again =
      port ? "::1." + std::to_string(*port >> 8U) + "." + std::to_string(*port & 0xFFU) : "";
  require(client::rpcbind::port_of(again) == port, "a port can be written as it was read");
}

void exports(xdr::Bytes input) {
  try_to([&] {
    server::exports::Parser parser(server::exports::Parser::Mode::lenient);
    parser.add_file("exports", as_text(input));
    for (const ExportConfig& config : parser.result().exports) {
      require(config.directory.is_absolute(), "an exported path is absolute");
      for (const ExportRule& rule : config.rules)
        require(!rule.options.denied || !rule.options.writable, "a refused entry grants nothing");
    }
  });
  // Its parts also get the words that follow an error.
  try_to([&] {
    std::size_t line = 0;
    server::exports::WordReader reader(as_text(input), line);
    while (const auto entry = reader.next_entry()) {
      require(!entry->empty() && line <= input.size() + 1, "an entry has a word and a line");
      for (const server::exports::Word& word : *entry) {
        const std::size_t bracket = word.text.find('(');
        server::exports::Settings settings;
        try_to([&] {
          Network::parse(word.text.substr(0, bracket)).contains(io::Address::loopback());
        });
        try_to([&] {
          apply_options(settings, word.text.substr(bracket + 1, word.text.find(')') - bracket - 1));
        });
      }
    }
  });
}

void mix(xdr::Bytes input) {
  using bench::Mix;
  std::optional<Mix> parsed;
  try_to([&] { parsed = Mix::parse(as_text(input)); });
  if (!parsed) return;
  require(Mix::parse(to_string(*parsed)) == *parsed, "a mix can be written as it was read");
  require(parsed->parts().size() <= Mix::most_parts, "a mix has few parts");
  for (std::uint32_t number = 0; number < 64; ++number) {
    const std::size_t size = parsed->part_for(number).size;
    require(size >= Mix::smallest_size && size <= Mix::largest_size, "each I/O has a valid size");
  }
}

void redaction(xdr::Bytes input) {
  const std::string text(as_text(input));
  require(diagnostics::redact(text + " 192.0.2.7 " + text).find(" 192.0.2.7 ") == std::string::npos,
          "no text hides an address that stands beside it");
}

}  // namespace keyhole::test::fuzz
