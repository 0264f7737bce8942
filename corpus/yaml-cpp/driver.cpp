// Usage: driver load FILE, or driver emit RECORDS.
#include <cstdlib>
#include <iostream>
#include <string>

#include "yaml-cpp/yaml.h"

int main(int argc, char** argv) {
  if (argc < 3) return 2;
  if (std::string(argv[1]) == "load") {
    long total = 0;
    for (const YAML::Node& host : YAML::LoadFile(argv[2])) total += host["port"].as<int>() + host["tags"].size();
    std::cout << total << '\n';
    return 0;
  }
  YAML::Emitter out(std::cout);
  out << YAML::BeginSeq;
  for (int i = std::atoi(argv[2]); i > 0; i--) {
    out << YAML::BeginMap << "name" << "host " + std::to_string(i) << "port" << i;
    out << "loads" << YAML::Flow << YAML::BeginSeq << i / 8.0 << true << YAML::EndSeq << YAML::EndMap;
  }
  out << YAML::EndSeq;
}
