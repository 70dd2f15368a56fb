// The reference server would listen on every interface, and would not say which port it got.
const { Server } = require('node:net');

const listen = Server.prototype.listen;
Server.prototype.listen = function (port, callback) {
  this.once('listening', () => console.log(`port ${this.address().port}`));
  return listen.call(this, Number(port), '127.0.0.1', callback);
};
