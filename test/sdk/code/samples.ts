// One small file in each language, with the declarations that a reader would list. A star marks what is exported.
export const samples = {
  "a.ts": {
    text: `export const limit = 1
export abstract class Store<T> {
  private items: T[] = [];
  abstract load(id: string): Promise<{ id: string }>;
  save(item: T): void {
    const local = 1;
  }
}
export function pick(a: string): string;
export function pick(a: unknown) { return a; }
const twice = (n: number): number => n * 2;
interface Shape { area(): number; sides: number }
export type Id = string;
enum Color { Red, Green = 2 }
export namespace Geo { export function far() {} }
const { left, right: other } = pair;
export { twice };
`,
    declared:
      "*variable limit, *class Store, field Store.items, *method Store.load, *method Store.save, *prototype pick, *function pick, *function twice, interface Shape, method Shape.area, field Shape.sides, *type Id, enum Color, field Color.Red, field Color.Green, *module Geo, *function Geo.far, variable left, variable other",
  },
  "a.tsx": {
    text: `export const Button = ({ label }: Props) => <b>{label}</b>
export abstract class View {}
export default function App() { return <Button label="x" />; }
`,
    declared: "*function Button, *class View, *function App",
  },
  "a.js": {
    text: `export const limit = 1
class Queue { #size = 0; push(x) {} }
function* ids() {}
Queue.prototype.pop = function () {};
const api = { get() {}, put: () => {} };
exports.run = () => {};
module.exports = { Queue };
`,
    declared:
      "*variable limit, *class Queue, field Queue.#size, *method Queue.push, function ids, method Queue.pop, variable api, method api.get, method api.put, *function run",
  },
  "a.py": {
    text: `LIMIT = 1
class User(Base):
    name: str = ""
    @property
    def label(self) -> str:
        local = 1
        return self.name
    async def save(self): ...
def _hidden(a,
            b):
    pass
`,
    declared: "*variable LIMIT, *class User, *field User.name, *method User.label, *method User.save, function _hidden",
  },
  "a.go": {
    text: `package a
const Limit, floor = 1, 0
type User struct { Name, nick string }
type Saver interface { Save() error }
func (u *User) Save() error { var local int; return nil }
func (s Stack[T]) pop() {}
func New() *User { return nil }
`,
    declared:
      "*variable Limit, variable floor, *struct User, *field User.Name, field User.nick, *interface Saver, *method Saver.Save, *method User.Save, method Stack.pop, *function New",
  },
  "a.rs": {
    text: `pub const LIMIT: u32 = 1;
pub struct User<T> { pub name: T, age: u8 }
enum Color { Red }
pub trait Saver { fn save(&self); }
impl<T> User<T> { pub fn new() -> Self { todo!() } }
impl Saver for Color { fn save(&self) {} }
mod tests { fn works() {} }
macro_rules! twice { () => {} }
`,
    declared:
      "*variable LIMIT, *struct User, *field User.name, field User.age, enum Color, field Color.Red, *trait Saver, *method Saver.save, *impl User, *method User.new, *impl Color, method Color.save, module tests, function tests.works, macro twice",
  },
  "A.java": {
    text: `public class User {
  private int age, height;
  public User() {}
  @Override
  public String toString() { int local = 1; return ""; }
  enum Color { RED }
}
interface Saver { void save(); }
`,
    declared:
      "*class User, field User.age, field User.height, *constructor User.User, *method User.toString, enum User.Color, field User.Color.RED, interface Saver, method Saver.save",
  },
  "a.c": {
    text: `#define LIMIT 1
struct user { char *name; int (*save)(int a); };
typedef unsigned long id;
static int count = LIMIT, *last;
char *label(struct user *u);
char *label(struct user *u) { int local; return 0; }
static void reset(void) {}
`,
    declared:
      "*macro LIMIT, *struct user, *field user.name, *field user.save, *type id, variable count, variable last, *prototype label, *function label, function reset",
  },
  "a.cpp": {
    text: `namespace app {
class User { public: void save(); int age() const { return 1; } ~User() {} int size; };
void User::save() {}
template <typename T> T &pick(T &a) { return a; }
using Id = int;
}
`,
    declared:
      "*module app, *class app.User, *prototype app.User.save, *method app.User.age, *method app.User.~User, *field app.User.size, *method app.User.save, *function app.pick, *type app.Id",
  },
  "A.cs": {
    text: `namespace App {
  public class User {
    private int age;
    public string Name { get; set; }
    public User() {}
    public async Task Save() { var local = 1; }
  }
  interface ISaver { void Save(); }
}
`,
    declared:
      "*module App, *class App.User, field App.User.age, *field App.User.Name, *constructor App.User.User, *method App.User.Save, interface App.ISaver, method App.ISaver.Save",
  },
  "a.rb": {
    text: `module App
  LIMIT = 1
  class User < Base
    def save!(force = false)
    end
    def self.find(id); end
  end
end
`,
    declared: "*module App, *variable App.LIMIT, *class App.User, *method App.User.save!, *method App.User.find",
  },
  "a.php": {
    text: `<?php
class User {
  const LIMIT = 1;
  private string $name;
  public function save(): void { $local = 1; }
}
interface Saver { function save(); }
function helper($a) {}
`,
    declared:
      "*class User, *field User.LIMIT, field User.name, *method User.save, *interface Saver, *method Saver.save, *function helper",
  },
};
