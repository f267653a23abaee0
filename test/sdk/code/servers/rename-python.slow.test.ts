// Each rename is judged by Python itself: the program prints the same before and after.
import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { open } from "../../../support/fixtures.js";
import { needs } from "../../../support/machine.js";
import { text, tree } from "../../../support/project.js";
import { places, projectWith, pyright } from "./projects.js";

const timeout = 240_000;

function openPython(context, files) {
  needs(context, "/usr/bin/python3", pyright);
  const project = open(projectWith("pyright", { ".gitignore": "node_modules\n", ...files }), { timeout });
  const printed = () => execFileSync("/usr/bin/python3", ["-B", "main.py"], { cwd: project.root, encoding: "utf8" });
  const sources = () => ({ ...tree(project.root, "shop/"), main: text(project.root, "main.py") });
  const expected = printed();
  return {
    ...project,
    async renamed(call) {
      const outcome = await project.run(`code.rename(${call})`);
      expect(outcome.error?.message, call).toBeUndefined();
      expect(printed(), call).toBe(expected);
      return outcome;
    },
    async refused(call, reason) {
      const before = sources();
      expect((await project.run(`code.rename(${call})`)).error?.message, call).toMatch(reason);
      expect(sources(), call).toEqual(before);
    },
  };
}

const classes = {
  "shop/__init__.py": "",
  "shop/base.py": `from typing import Protocol
class Base:
    def run(self): return "base"
    def start(self): return self.run(), self.step()
    def idle(self): return 0
class Mixin:
    def run(self): return "mixin"
class Stranger:
    def run(self): return "stranger"
class Closer(Protocol):
    def shut(self) -> str: ...
def finish(closer: Closer): return closer.shut()
`,
  "shop/kids.py": `from .base import Base as Parent
class Kid(Parent):
    def run(self): return "kid " + super().run()
    def step(self): return 1
    def pause(self): return 2
class Sibling(Parent):
    def run(self): return "sibling"
    def step(self): return 3
class Door:
    def shut(self): return "closed"
`,
  "shop/both.py": "from . import base, kids\nclass Both(base.Mixin, kids.Kid): pass\n",
  "shop/data.py": `import json
from dataclasses import dataclass, replace
@dataclass
class Price:
    cents: int
class Encoder(json.JSONEncoder):
    def default(self, o): return o.cents
    def helper(self): pass
class Slotted:
    __slots__ = ("weight",)
    def weigh(self):
        self.weight = 1
        return self.weight
    def __len__(self): return 1
    def items(self): return []
    def visit_leaf(self): return "leaf"
    def visit(self, kind): return getattr(self, "visit_" + kind)()
class A:
    def quack(self): return "a"
class B:
    def quack(self): return "b"
def untyped(value): return value.weigh(), hasattr(value, "weigh"), value.items()
def noise(duck): return duck.quack()
def doubled(price: Price): return replace(price, cents=price.cents * 2)
`,
  "main.py": `from unittest import mock
from shop.base import *
from shop.both import Both
from shop.data import *
from shop.kids import *
print(Kid().start(), Sibling().start(), Both().start(), finish(Door()))
print(Stranger().run())
with mock.patch("shop.base.Base.run", return_value="x"), mock.patch.object(Sibling, "run", return_value="y"):
    print(Kid().start(), Sibling().start())
print(Encoder().encode(doubled(Price(cents=2))), untyped(Slotted()), noise(A()), Slotted().visit("leaf"))
`,
};

test("a member is renamed with its whole family, or not at all", { timeout }, async (context) => {
  const { root, renamed, refused } = openPython(context, classes);
  const { result } = await renamed('"Base.run", "perform"');
  expect(result).toMatchObject({ files: ["main.py", "shop/base.py", "shop/kids.py"], remaining: [], unrelated: 2 });
  expect(text(root, "shop/base.py")).toContain('def run(self): return "stranger"');
  expect((await renamed('"Sibling.perform", "act"')).result).toMatchObject({ occurrences: 8, remaining: [] });
  expect((await renamed('"Kid.step", "advance"')).result).toMatchObject({ occurrences: 3, remaining: [] });
  expect((await renamed('"Door.shut", "lock"')).result).toMatchObject({ occurrences: 3, remaining: [] });
  expect((await renamed('"Price.cents", "amount"')).result.remaining).toEqual([]);
  expect((await renamed('"Slotted.weigh", "measure"')).notes.join()).toContain("2 uses on untyped values");

  await refused('"Kid.pause", "idle"', /idle is taken: at shop\/base.py:5, Base has a member/);
  await refused('"Encoder.default", "fallback"', /json.JSONEncoder, which is a library's and has default too/);
  await refused('"Encoder.helper", "iterencode"', /iterencode is taken: .*json.JSONEncoder/);
  await refused('"Slotted.__len__", "size"', /look for __len__ by that name/);
  await refused('"Slotted.items", "entries"', /data.py:22, the type of value is not known.*a standard type/);
  await refused('"A.quack", "speak"', /data.py:23, the type of duck is not known.*something else/);
  await refused('"Slotted.visit_leaf", "on_leaf"', /puts such names together from "visit_"/);
});

const modules = {
  "pyproject.toml": '[project]\nname = "shop"\n[project.scripts]\nshop = "shop.core:total"\n',
  "shop/__init__.py": 'from .core import total\nfrom .star import *\n__all__ = ["total", "tax"]\n',
  "shop/core.py": `import sys
__all__ = ["total"]
def total(): return 1
def twice(scale=2): return total() * scale + len("")
if sys.version_info < (3,):
    def decode(): return total()
else:
    def decode(): return 3
try:
    from math import gcd
except ImportError:
    def gcd(a, b): return 1
divmod = divmod
`,
  "shop/star.py": "def tax(): return 2\n",
  "shop/user.py": `try:
    from shop.core import total
except ImportError:
    total = None
from .core import decode, gcd
def use(total_=0): return total(), decode(), gcd(4, 6)
`,
  "main.py": `from unittest import mock
import shop
from shop import core, tax, total, user
print(total(), shop.total(), tax(), shop.tax(), user.use(), getattr(core, "total")())
with mock.patch("shop.user.total", return_value=5), mock.patch.object(core, "total", return_value=6):
    print(user.use(), core.twice())
`,
};

test("a function is renamed through imports, branches and strings, and keepExports stops at a package", {
  timeout,
}, async (context) => {
  const { root, value, renamed, refused } = openPython(context, modules);
  const core = '{ file: "shop/core.py" }';
  const { result, notes } = await renamed(`"total", "subtotal", ${core}`);
  expect(places(result.remaining)).toEqual([]);
  expect(notes).toEqual([expect.stringMatching(/re-exported by shop\/__init__.py.*keepExports/)]);
  for (const [name, before] of Object.entries(modules))
    expect(text(root, name)).toBe(before.replace(/\btotal\b/g, "subtotal"));
  await value("fs.undo()");

  await renamed(`"total", "subtotal", { file: "shop/core.py", keepExports: true }`);
  await renamed(`"tax", "levy", { keepExports: true }`);
  expect(text(root, "shop/__init__.py")).toBe(
    'from .core import subtotal as total\nfrom .star import *\nfrom .star import levy as tax\n__all__ = ["total", "tax"]\n',
  );
  expect(text(root, "main.py")).toContain("print(total(), shop.total(), tax(), shop.tax()");

  expect((await renamed('"decode", "parse", { line: 8 }')).result).toMatchObject({ occurrences: 4, remaining: [] });
  await renamed('"gcd", "divisor"');
  await renamed('"divmod", "split"');
  expect(text(root, "shop/core.py")).toContain("from math import gcd as divisor");
  await refused(`"subtotal", "scale", ${core}`, /scale is taken/);
  await refused(`"subtotal", "lambda", ${core}`, /lambda is reserved/);
  await refused(`"subtotal", "len", ${core}`, /len is taken/);
});
