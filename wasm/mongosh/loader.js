// keywise for mongosh. Use it with: load("keywise.mongosh.js")
//
// The shell rewrites a loaded file so that each expression waits for the server, which takes it
// milliseconds a line. So the library is a string, and yields whatever it must wait for to this loop.

globalThis.keywise = new Function("require", KEYWISE_BUNDLE)(require).create((steps) => {
  let step = steps.next();
  while (!step.done) {
    let answer;
    try {
      answer = step.value;
    } catch (error) {
      step = steps.throw(error);
      continue;
    }
    step = steps.next(answer);
  }
  return step.value;
});
