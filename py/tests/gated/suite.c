/* A test suite on the C driver, for which keywise has no adapter.
   Each argument after the URI is a field to look an order up by, in a test with a database of its own. */

#include <assert.h>
#include <mongoc/mongoc.h>

static void test_lookup(mongoc_client_t *client, const char *field, int number) {
  char name[64];
  snprintf(name, sizeof name, "c_suite_%d_%d", (int)getpid(), number);
  mongoc_database_t *database = mongoc_client_get_database(client, name);
  mongoc_collection_t *orders = mongoc_database_get_collection(database, "orders");

  bson_t *build = BCON_NEW("createIndexes", "orders", "indexes", "[", "{", "name", "by_customer", "key",
                           "{", "customer", BCON_INT32(1), "}", "}", "]");
  assert(mongoc_database_command_simple(database, build, NULL, NULL, NULL));
  for (int value = 0; value < 3; value++) {
    assert(mongoc_collection_insert_one(orders, BCON_NEW(field, BCON_INT32(value)), NULL, NULL, NULL));
  }
  bson_t *filter = BCON_NEW(field, BCON_INT32(1));
  assert(mongoc_collection_count_documents(orders, filter, NULL, NULL, NULL, NULL) == 1);
  assert(mongoc_collection_delete_many(orders, filter, NULL, NULL, NULL));
  assert(mongoc_database_drop(database, NULL));
}

int main(int count, char **arguments) {
  mongoc_init();
  mongoc_client_t *client = mongoc_client_new(arguments[1]);
  for (int number = 2; number < count; number++) {
    test_lookup(client, arguments[number], number);
  }
  return 0;
}
