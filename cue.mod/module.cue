module: "example.com/platform@v0"
language: version: "v0.16.0"
