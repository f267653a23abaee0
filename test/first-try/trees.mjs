// The real source trees that tasks start from, each with what a prompt says of it.
const whole = (name, about) => ({ about, plant: (project) => project.copyPackage(name) });

export const trees = {
  semver: whole("semver", "The project is the semver package: CommonJS, single quotes, no semicolons, entry index.js."),
  execa: whole("execa", "The project is the execa package: ES modules in subfolders of lib/, with single quotes."),
  commander: whole("commander", "The project is the commander package: CommonJS, with its code in lib/."),
  picomatch: whole("picomatch", "The project is the picomatch package: CommonJS, entry index.js, code in lib/."),
  devalue: whole("devalue", "The project is the devalue package: ES modules in src/, declarations in types/."),
  zod: {
    about: "The project is zod's TypeScript source, in subfolders of src/, with double quotes.",
    plant: (project) => project.copyPackage("zod/src", "src"),
  },
};
